"""What it takes to train a refiner: an expert, a judge, examples, and the line model's fit."""
