"""A Streaming command's options and settings, turned into a job."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import cast, get_args

from shufflelab_engine.errors import ShufflelabError, did_you_mean
from shufflelab_engine.formats.compression import codec_suffix
from shufflelab_engine.formats.files import InputFile
from shufflelab_engine.hdfs.blocks import Staging
from shufflelab_engine.mapreduce.combiner_check import CombinerCheck
from shufflelab_engine.mapreduce.streaming.inputs import InputFormat, Kind
from shufflelab_engine.mapreduce.streaming.key_fields import KeyFields
from shufflelab_engine.mapreduce.streaming.layout import RecordLayout
from shufflelab_engine.mapreduce.streaming.library import Aggregate, FieldSelection, Identity
from shufflelab_engine.mapreduce.streaming.output import NoWriter, PartWriter
from shufflelab_engine.mapreduce.streaming.records import Cut
from shufflelab_engine.mapreduce.streaming.tasks import Program, Step, StreamingTasks
from shufflelab_engine.runtime.job import Input, JobSpec, Shuffle, Writer, spill_bytes
from shufflelab_engine.runtime.process import Script, split_command
from shufflelab_engine.settings import switch, whole_setting

_JAVA_CLASS = re.compile(r"org\.apache\.hadoop\.[\w.$]+")
_STEP_CLASSES = ("IdentityMapper", "IdentityReducer", "FieldSelectionMapReduce")
_OUTPUT = "mapreduce.output.fileoutputformat"


@dataclass(frozen=True)
class StreamingJob:
    """`options` are Streaming's own, by name: mapper, reducer, partitioner and so on."""

    options: Mapping[str, str]
    conf: Mapping[str, str]
    directory: str | None = None
    """Where the shipped files are."""
    environment: Mapping[str, str] = field(default_factory=dict)

    def spec(self, files: Sequence[InputFile], staging: Staging) -> JobSpec:
        source, reducers = self._input_format(), self._reducers()
        layout = self._layout() if reducers else None
        mapper = self._step("mapper", "map", source)
        reducer, combiner = self._step("reducer", "reduce", source), None
        if self.options.get("reducer", "").lower() == "aggregate":
            reducer, combiner = Aggregate(final=True), cast(Step, Aggregate(final=False))
        elif "combiner" in self.options:
            combiner = self._step("combiner", "reduce", source)
        if layout and isinstance(mapper, Identity) and source.has_offset_keys:
            self._check_offsets_fit(layout, combiner or reducer)
        tasks = StreamingTasks(source, mapper, combiner, reducer, layout)
        shuffle = None
        if layout:
            shuffle = Shuffle(
                layout, tasks, reducers, tasks if combiner else None, spill_bytes(self.conf)
            )
        splits = source.splits(files, self.conf)
        counts = {"mapreduce.job.maps": str(len(splits)), "mapreduce.job.reduces": str(reducers)}
        conf = {"mapreduce.job.name": "streamjob", **self.conf, **counts}
        writer = self._writer(staging)
        check = CombinerCheck(tasks) if layout and isinstance(combiner, Program) else None
        name = conf["mapreduce.job.name"]
        return JobSpec(name, [Input(tasks, splits)], shuffle, writer, conf, check)

    def _reducers(self) -> int:
        if self.options.get("reducer") == "NONE":
            return 0
        if "numReduceTasks" in self.options:
            return whole_setting(self.options, "numReduceTasks", 1)
        return whole_setting(self.conf, "mapreduce.job.reduces", 1)

    def _input_format(self) -> InputFormat:
        given = self.options.get("inputformat", "TextInputFormat")
        kind = cast(Kind, _class_among("-inputformat", given, get_args(Kind.__value__)))
        between = self._separator("mapreduce.input.keyvaluelinerecordreader.key.value.separator")
        delimiter = os.fsencode(self.conf.get("textinputformat.record.delimiter", ""))
        return InputFormat(kind, Cut(between[:1]), delimiter if kind == "TextInputFormat" else b"")

    def _step(self, role: str, phase: str, source: InputFormat) -> Step:
        if (command := self.options.get(role)) is None:
            return Identity()
        if _JAVA_CLASS.fullmatch(command):
            if _class_among(f"-{role}", command, _STEP_CLASSES).startswith("Identity"):
                return Identity()
            spec = self.conf.get(f"mapreduce.fieldsel.{phase}.output.key.value.fields.spec", "0-:")
            between = self._separator("mapreduce.fieldsel.data.field.separator")
            return FieldSelection(
                spec, between, phase == "map" and source.kind == "TextInputFormat"
            )
        for side in ("input", "output"):
            name = f"stream.{phase}.{side}"
            if (form := self.options.get("io") or self.conf.get(name, "text")) != "text":
                raise ShufflelabError(
                    f"Programs read and print text here; {form} is not supported."
                )
        check = switch(self.conf, "stream.non.zero.exit.is.failure", True)
        script = Script(split_command(command), self.directory, self.environment, check=check)
        keyless = phase == "map" and switch(
            self.conf, "stream.map.input.ignoreKey", source.kind == "TextInputFormat"
        )
        key_fields = whole_setting(self.conf, f"stream.num.{phase}.output.key.fields", 1)
        return Program(
            script,
            None if keyless else self._separator(f"stream.{phase}.input.field.separator"),
            Cut(self._separator(f"stream.{phase}.output.field.separator"), max(1, key_fields)),
        )

    def _layout(self) -> RecordLayout:
        conf, partitioner, comparator = self.conf, None, None
        between = self._separator("mapreduce.map.output.key.field.separator")
        given = self.options.get("partitioner") or conf.get("mapred.partitioner.class")
        known = ("HashPartitioner", "KeyFieldBasedPartitioner")
        if given and _class_among("-partitioner", given, known) != "HashPartitioner":
            options = conf.get("mapreduce.partition.keypartitioner.options", "")
            if fields := whole_setting(conf, "num.key.fields.for.partition", 0):
                options = f"-k1,{fields}"
            partitioner = KeyFields.parse(options, between)
        if given := conf.get(name := "mapreduce.job.output.key.comparator.class"):
            _class_among(name, given, ["KeyFieldBasedComparator"])
            options = conf.get("mapreduce.partition.keycomparator.options", "")
            comparator = KeyFields.parse(options, between)
        return RecordLayout(partitioner=partitioner, comparator=comparator)

    def _check_offsets_fit(self, layout: RecordLayout, consumer: Step) -> None:
        declared = self.conf.get("mapreduce.map.output.key.class", "").endswith("LongWritable")
        if not declared and (layout.comparator or not isinstance(consumer, Identity)):
            raise ShufflelabError(
                "Type mismatch in key from map: expected org.apache.hadoop.io.Text, received "
                "org.apache.hadoop.io.LongWritable. With no program as the mapper, a line's key is "
                "its byte offset. To pass lines on as they are, use -mapper cat"
            )

    def _writer(self, staging: Staging) -> Writer:
        given = self.options.get("outputformat", "TextOutputFormat")
        known = ("TextOutputFormat", "NullOutputFormat")
        if _class_among("-outputformat", given, known) == "NullOutputFormat":
            return NoWriter()
        suffix = ""
        if switch(self.conf, f"{_OUTPUT}.compress"):
            suffix = codec_suffix(self.conf.get(f"{_OUTPUT}.compress.codec", "DefaultCodec"))
        between = os.fsencode(self.conf.get("mapreduce.output.textoutputformat.separator", "\t"))
        return PartWriter(staging, between, suffix, "lazyOutput" in self.options)

    def _separator(self, name: str) -> bytes:
        if not (text := self.conf.get(name, "\t")):
            raise ShufflelabError(f"{name} cannot be empty.")
        return os.fsencode(text)


def _class_among(option: str, given: str, known: Collection[str]) -> str:
    if (name := given.strip().rpartition(".")[2]) in known:
        return name
    hint = did_you_mean(name, known, 0.85) or f" With no JVM, there are only: {', '.join(known)}."
    raise ShufflelabError(f"{option} : class not found : {given}.{hint}")
