"""The Pig Latin that fixes each way in which a file can fail to fit its LOAD."""

from shufflelab_engine.formats.misparsed import Misfit

_CSV = "org.apache.pig.piggybank.storage.CSVExcelStorage"


def advice(misfit: Misfit) -> str:
    delimiter, field = _quoted(misfit.delimiter or ","), misfit.field
    match misfit.cause:
        case "encoding":
            return "Pig reads only UTF-8: save the file as UTF-8, or convert it with iconv."
        case "delimiter" if len(misfit.delimiter or "") > 1:
            return f"LOAD it USING TextLoader(), and GENERATE FLATTEN(STRSPLIT($0, {delimiter}))."
        case "delimiter" if misfit.quoted:
            return f"LOAD it USING {_CSV}({delimiter})."
        case "delimiter":
            return f"LOAD it USING PigStorage({delimiter})."
        case "header":
            return (
                f"LOAD it USING {_CSV}({delimiter}, 'NO_MULTILINE', 'UNIX', 'SKIP_INPUT_HEADER'), "
                "or FILTER that row out."
            )
        case "quotes":
            return f"LOAD it USING {_CSV}({delimiter}, 'YES_MULTILINE')."
        case "decimal comma":
            return f"Declare {field}:chararray, and GENERATE (double) REPLACE({field}, ',', '.')."
        case "value":
            return f"Declare {field}:chararray to see it, or FILTER BY {field} IS NOT NULL."
        case "fraction":
            return f"Declare {field}:double."
        case "order":
            return "Fields are taken by position: list them after AS as the header does."
        case "spaces":
            return "Use TRIM(field) before you compare or group it."
        case "title" | "blank":
            return "Delete the line, or FILTER BY $1 IS NOT NULL."
        case "json":
            return "JsonLoader needs each object on a line of its own: jq -c '.[]' writes that."
        case "members":
            return (
                "List JsonLoader's fields in the file's order, and give every object all of them."
            )
    return "Check the line, and the fields after AS."


def _quoted(text: str) -> str:
    escaped = (
        "\\t" if c == "\t" else c if c.isprintable() and c not in "'\\" else f"\\u{ord(c):04x}"
        for c in text
    )
    return f"'{''.join(escaped)}'"
