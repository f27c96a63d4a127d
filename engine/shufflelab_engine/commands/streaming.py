"""`mapred streaming`, and `hadoop jar` with the Streaming jar."""

from collections import defaultdict
from collections.abc import Sequence

from shufflelab_engine.commands import submission
from shufflelab_engine.commands.invocation import Invocation
from shufflelab_engine.commands.options import Generic, default_settings, is_generic, parse_generic
from shufflelab_engine.commands.shipped import ship
from shufflelab_engine.errors import ShufflelabError, did_you_mean
from shufflelab_engine.mapreduce.streaming.job import StreamingJob
from shufflelab_engine.runtime.record import JobFailedError, JobKilledError

_USAGE = """Usage: mapred streaming [generic options] [options]
Generic options, which come first:
  -D NAME=VALUE             a setting
  -files A,B#NAME           files to put in each task's directory
  -archives A.zip#NAME      archives to unpack there
Options:
  -input PATH               a file, a directory or a glob; it can be repeated
  -output PATH              a directory that does not exist yet
  -mapper COMMAND
  -combiner COMMAND
  -reducer COMMAND          or aggregate, or NONE
  -numReduceTasks NUMBER
  -file PATH                one more file for the tasks
  -cmdenv NAME=VALUE        an environment variable for the commands
  -partitioner CLASS        org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner
  -inputformat CLASS        TextInputFormat, KeyValueTextInputFormat or NLineInputFormat
  -outputformat CLASS       TextOutputFormat or NullOutputFormat
  -lazyOutput               leave out empty part files"""
_SWITCHES = ("lazyOutput", "verbose", "background", "debug", "help", "info")
_TAKE_MANY = ("input", "file")
_TAKE_ONE = (
    *("output", "mapper", "combiner", "reducer", "numReduceTasks", "cmdenv", "partitioner", "io"),
    *("inputformat", "outputformat", "jobconf", "cacheFile", "cacheArchive"),
    *("mapdebug", "reducedebug"),
)
_DEPRECATED = {"file": "files", "jobconf": "D", "cacheFile": "files", "cacheArchive": "archives"}
_LOG = "streaming.StreamJob"
_FAILED, _NOT_LAUNCHED = 1, 5


def main(call: Invocation) -> int:
    try:
        generic = parse_generic(call)
        options = _parse(generic.rest)
        if not call.arguments or options.keys() & {"help", "info"}:
            call.print(_USAGE)
            return int(not call.arguments)
        status = _run(call, generic, options)
    except (JobFailedError, JobKilledError) as error:
        call.warn(f"Error: {error}")
        call.log(_LOG, "Job not successful!", "ERROR")
        status = _FAILED
    except ShufflelabError as error:
        call.log(_LOG, str(error), "ERROR")
        call.warn("Try -help for more information")
        status = _FAILED
    if status:
        call.warn("Streaming Command Failed!")
    return status


def _run(call: Invocation, generic: Generic, options: dict[str, list[str]]) -> int:
    for name in ("input", "output"):
        if name not in options:
            raise ShufflelabError(f"Required argument: -{name} <name>")
    _fold_in_deprecated(call, generic, options)
    cache = ship(call, generic.files, generic.archives)
    [typed, *_], storage = options["output"], call.parts.storage
    output = submission.location(call, generic.conf, typed)
    try:
        submission.check_output(call, output)
        files = submission.input_files(call, generic.conf, options["input"])
    except BrokenPipeError:
        raise
    except (ShufflelabError, OSError) as error:
        call.log(_LOG, f"Error Launching job : {error}", "ERROR")
        return _NOT_LAUNCHED
    conf = default_settings(call) | generic.conf
    conf |= {
        "mapreduce.output.fileoutputformat.outputdir": storage.uri(output),
        "mapreduce.input.fileinputformat.inputdir": ",".join(map(storage.uri, options["input"])),
        "mapreduce.job.user.name": call.parts.namenode.user,
    }
    assignments = (one.partition("=") for one in options.get("cmdenv", ()))
    environment = {name: value for name, equals, value in assignments if name and equals}
    firsts = {name: values[0] for name, values in options.items()}
    job = StreamingJob(firsts, conf, str(cache.path), environment)
    submission.submit(call, generic.conf, output, lambda staging: job.spec(files, staging))
    call.log(_LOG, f"Output directory: {typed}")
    return 0


def _fold_in_deprecated(call: Invocation, generic: Generic, options: dict[str, list[str]]) -> None:
    for old, new in _DEPRECATED.items():
        if old in options:
            text = f"-{old} option is deprecated, please use generic option -{new} instead."
            call.log(_LOG, text, "WARN")
    for assignment in options.get("jobconf", ()):
        generic.define(assignment)
    generic.files += options.get("file", ())
    for name, shipped in (("cacheFile", generic.files), ("cacheArchive", generic.archives)):
        listed = (one for value in options.get(name, ()) for one in value.split(","))
        shipped += map(call.parts.storage.uri, listed)


def _parse(words: Sequence[str]) -> dict[str, list[str]]:
    options: defaultdict[str, list[str]] = defaultdict(list)
    known, rest, extra = (*_SWITCHES, *_TAKE_MANY, *_TAKE_ONE), list(words), []
    while rest:
        name = (word := rest.pop(0)).lstrip("-")
        if not word.startswith("-"):
            extra.append(word)
        elif name not in known:
            raise ShufflelabError(f"Unrecognized option: {word}{_hint(word, known)}")
        elif name in _SWITCHES:
            options[name].append("")
        elif not rest or (rest[0].startswith("-") and rest[0][1:] in known):
            raise ShufflelabError(f"Missing argument for option: {name}")
        else:
            options[name].append(rest.pop(0))
            while name in _TAKE_MANY and rest and not rest[0].startswith("-"):
                options[name].append(rest.pop(0))
    if extra:
        raise ShufflelabError(
            f"Found {len(extra)} unexpected arguments on the command line [{', '.join(extra)}]\n"
            'A command with spaces needs quotes, as in -mapper "python3 mapper.py", '
            "and nothing may follow the \\ that continues a line."
        )
    return dict(options)


def _hint(word: str, known: Sequence[str]) -> str:
    if is_generic(word):
        return "\nGeneric options, such as -D and -files, must come before all the others."
    if word == "-inputreader":
        return "\nIt needs Java. To cut records your own way, set textinputformat.record.delimiter."
    return did_you_mean(word, [f"-{name}" for name in known]).replace(" ", "\n", 1)
