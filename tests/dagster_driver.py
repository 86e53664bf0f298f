"""Plays Dagster's daemon for a store's definitions, in this process."""

import dagster as dg


class Daemon:
    def __init__(self, defs, instance):
        self.defs, self.instance, self.cursors = defs, instance, {}

    def launch(self, job, request):
        return self.defs.resolve_job_def(job).execute_in_process(
            request.run_config,
            self.instance,
            partition_key=request.partition_key,
            asset_selection=request.asset_selection,
            tags=request.tags,
            raise_on_error=False,
        )

    def tick(self, sensor="new_drops"):
        context = dg.build_sensor_context(
            cursor=self.cursors.get(sensor),
            definitions=self.defs,
            instance_ref=self.instance.get_ref(),
        )
        with context:
            answer = self.defs.resolve_sensor_def(sensor).evaluate_tick(context)
        self.cursors[sensor] = answer.cursor
        return answer

    def settle(self, sensor="new_drops"):
        """Launches what the sensor asks for until it rests. Gives the runs, and why it rests."""
        runs = []
        while (answer := self.tick(sensor)).run_requests:
            runs += [self.launch(request.job_name, request) for request in answer.run_requests]
            assert len(runs) < 50
        return runs, answer.skip_message

    def materialize(self, *assets, partition=None, tags=None, **config):
        self.tick()  # Registers the partitions.
        keys = list(map(dg.AssetKey, assets))
        return self.defs.resolve_implicit_global_asset_job_def().execute_in_process(
            {"ops": {assets[0]: {"config": config}}} if config else None,
            self.instance,
            partition_key=partition,
            asset_selection=keys,
            tags=tags,
            raise_on_error=False,
        )
