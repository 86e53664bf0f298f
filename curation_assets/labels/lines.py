"""What a line looks like: code, a comment, a formula, a record of data or a sentence."""

import polars as pl


def any_of(*patterns: str) -> str:
    return "|".join(f"(?:{pattern})" for pattern in patterns)


# Classes are spelled as ranges: Unicode's own make the automata large and slow.
NAME = r"[A-Za-z_$@][A-Za-z0-9_$]*"
PATH = rf"{NAME}(?:(?:\.|::|->){NAME}|\[[^\]]*\])*"
WORD = r"[A-Za-z'\x{c0}-\x{10ffff}]+"
UNSPACED = r"[\x{e00}-\x{109f}\x{1780}-\x{17ff}\x{3040}-\x{9fff}]"
SIGN = r"[-+*/\x{d7}\x{f7}\x{2212}]"
RESULT = r"[0-9][0-9.,]*[a-z%) ]{0,16}= ?[-$<(]*\.?[0-9]"

SENTENCE = any_of(rf"(?:{WORD}[,.]? ){{5}}{WORD}", rf"{UNSPACED}{{10}}")
COMMENT = r"^(?:#|//|/\*|\*(?:$|[ \t/*])|--|;;|%|\(\*|<!--|dnl |\"\"\"|''')"

MATHS = any_of(
    r"\\(?:[dt]?frac|sum|int|prod|lim|sqrt|cdot|times|infty|partial|math[a-z]+|left|leq?|geq?|in"
    r"|alpha|beta|gamma|delta|lambda|theta|sigma|pi|mu|to|begin\{(?:equation|align))[^A-Za-z]",
    r"\$[A-Za-z]\$|\$[^$ \n({][^$\n]{0,40}[\\^=][^$\n]{0,40}[^$ \n\"'/]\$[ .,)]",
    rf"(?:[0-9a-z)%] ?{SIGN}|[0-9] ?x) ?[$(]?\.?{RESULT}",
)
"""LaTeX, or a sum with its result."""

EQUATION = any_of(
    r"^\\[A-Za-z(\[]|^\$\$", r"^[A-Za-z](?:\([a-z]\))? ?=(?:[A-Za-z]{0,3}[^A-Za-z_;'\"\[{])*[a-z]?$"
)
"""A line of TeX or of algebra, which would otherwise pass for a statement."""

DECLARATION = any_of(
    r"^# *(?:include|import) *[<\"]",
    r"^# *(?:(?:define|undef|ifn?def|pragma)[ \t]+[A-Za-z_]|endif|if .*[_(]|else$)",
    r"^#!(?: ?/|\[)|^#\[[a-z]|^<\?php|^(?:use|require) v?5[0-9._]*;|^['\"]use strict['\"]",
    rf"^(?:async )?(?:def|fn|func|function\*?|fun|sub|proc) (?:\(.*\) )?{PATH} ?[(<{{]",
    rf"^from [A-Za-z0-9_.]+ import (?:[(*]|{NAME}(?:,|$| as | +#))",
    rf"^(?:import|package|using|use|require|module|namespace|mod)\s(?:qualified |static )?{PATH}"
    rf"(?:$| ?;|\.\*|::| as {NAME}$| ?[({{]| qw| where$| +//)",
    r"^(?:import|export|require|require_relative) (?:[({*'\"]|.* from ['\"])",
    rf"^(?:class|struct|enum|interface|trait|impl|type|object) {PATH}(?:[(<:;]| [{{<=:]|.*\{{$)",
    rf"^(?:let|var|val|const|local|my|our|export) (?:mut )?(?:[({{\[%].*|{NAME}(?::.*)?) ?=",
    r"^(?:public|private|protected|static|extern|typedef|template|pub|export)[ (]"
    r".*(?:[{>]$|[_=*].*;$|[^ ]\()",
    r"^(?:CREATE|ALTER|DROP) (?:OR |[A-Z]+ [a-z_\"`]|TABLE|VIEW)|^(?:INSERT INTO|DELETE FROM) ",
    r"^(?:create|alter|drop) (?:or replace|table|view|index) [a-z_.]+(?:$|[ (;])|^insert into .*\(",
    r"^(?:BEGIN|COMMIT);|^COMMENT ON |^class [A-Z][A-Za-z0-9]*$|^package(?:$| #)",
    r"^SELECT .*(?:FROM |[(*_])|^select .* from .*(?:=|_.*;)",
    r"^\((?:def[a-z-]*|let\*?|setq|require|ns|provide) ",
)
"""Lines that are code however many words they hold."""

STATEMENT = any_of(
    r"[{}][ ,;)]*$|^[\])}]+[,;:]?$|[A-Za-z0-9_>][(\[]$|[^ ]\(.*\);$|[\]'\"];$| \\$|^\}",
    r"(?:[_=*$<]|::|[a-z][A-Z.(][a-z]).*[^ ];(?:$|[ \t]+/[/*])",
    r"^(?:return|break|continue|goto|int|char|unsigned|void|bool|struct|long|double)(?: .*)?;",
    r"^(?:public|private|protected|static|extern|typedef|pub) .*;$",
    rf"^{PATH}(?:, {PATH})*(?:: [^=]+)?[ \t]*(?:[-+*|&.:?]?=|<-|=>)[^=]",
    rf"^(?:await |new |return |raise |throw |yield |\.)?{PATH}!?\(.*[)(,:]$",
    r"^(?:if|elif|for|while|with|except|case|switch|unless|foreach) .*[_(\[=.$].*(?::|then|do)$",
    r"^(?:if|for|while|switch|elsif|else if) ?[(\[]|^(?:return|assert|raise|yield) .*[_(\[=]",
    r"^(?:else:?|try:|finally:|pass|return|break|continue|end|fi|do|done|then|esac|begin|;;)$",
    rf"^@{PATH}\(|^@[a-z]+[_.][a-z]+$|^def {PATH}|^return [^ ]+$|^{NAME} ::",
    rf"^(?:{NAME}|'[^']*') ?: +(?:[A-Za-z_.]+\[.*|[^ ]+,|['\"].*['\"],)$",
    r"^(?:echo|cd|exec|exit|export|set|source|rm|mkdir|cp|printf) [-\"'$/0-9]",
    r"(?:^|[ =])\"?\$[({][A-Za-z_][^.]*$|\"\$[@0-9A-Za-z_]+\"| -> .*[_(]| <- | \|> | %>% ",
    r"^(?:SELECT|FROM|WHERE|(?:LEFT |INNER )?JOIN|(?:GROUP|ORDER) BY|UPDATE|SET|AS) .*[a-z*]",
    r" (?:NOT NULL|PRIMARY KEY|VARCHAR\(|not null,|primary key,|varchar\()",
    r"^(?:- )?[a-z][A-Za-z_-]*:(?: +[!-~]+)?$",
    r"^select .*[,*(_]|^(?:from|where|(?:left |inner )?join|(?:group|order) by) .*[_=]",
    r"^</?[A-Za-z!][^>@]*>$|^<[A-Za-z].*</[A-Za-z0-9]+>$|^[a-z-]+: [^ ].*;$|\)\)\)$",
    r" (?:&&|[=!]==?|:=) |^[A-Za-z0-9.]*_[A-Za-z0-9_.]*(?: [A-Za-z(].*)?,$",
)
"""Lines that are code unless they hold a sentence."""

TIME = r"[0-9]{2}:[0-9]{2}:[0-9]{2}"
LOG_ENTRY = any_of(
    rf"^(?:[^ ]+[ =])?[\[\"]?[0-9]{{2,4}}[-/][0-9]{{2}}[-/][0-9]{{2,4}}[T ,]+{TIME}",
    rf"^\[?(?:[A-Z][a-z]{{2}} +){{1,2}}[0-9]+ {TIME}|^[IWE][0-9]{{4}} {TIME}",
    r"^(?:[0-9]{1,3}\.){3}[0-9]{1,3}[ :]|^\[ *[0-9]+\.[0-9]+\] ",
    r"^[-0-9:.,\[\] ]*(?:INFO|DEBUG|TRACE|WARN|WARNING|ERROR)(?:[\]:]| +[^ =])",
)
RECORD = any_of(
    r"(?:https?://|www\.)[^ ]+$|^[.~]?(?:/[^ /]+){2,}$|^\|.*\|$|^\"[^\"]+\": |^[!-~]{60,}$",
    r"^(?:[0-9.]+(?:, [^,]{1,30}){3,}|(?:[^,]{1,30}, ){3,}[0-9.]+)$",
    r"(?:[^\t]\t[^\t]{0,30}){3}|(?:,[^ ,][^,]{0,30}){2}$|(?:;[^ ;][^;]{0,30}){2}$",
)
"""A line of a table, a list of links or a dump, unless it holds a sentence."""

SHAPES = ("code", "comment", "formula", "record", "sentence", "rest")


def shape(line: pl.Expr) -> pl.Expr:
    """The first of `SHAPES` that fits a line, which comes without its indentation."""
    has = line.str.contains
    rules = [
        (has(DECLARATION), "code"),
        (has(COMMENT), "comment"),
        (has(LOG_ENTRY), "record"),
        (has(any_of(MATHS, EQUATION)), "formula"),
        (has(SENTENCE), "sentence"),
        (has(STATEMENT), "code"),
        (has(RECORD), "record"),
    ]
    named = [pl.when(fits).then(pl.lit(name, pl.Enum(SHAPES))) for fits, name in rules]
    return pl.coalesce(*named, pl.lit("rest", pl.Enum(SHAPES)))
