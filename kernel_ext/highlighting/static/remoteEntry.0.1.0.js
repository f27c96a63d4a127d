// Highlights %%hiveql and %%pig cells. Written by hand as a module-federation container, so that
// there is no Node build. Browsers cache it for good: a change needs a new version in its name.
(() => {
  const SHARED = "and as asc by case cross cube desc describe distinct else end explain full group " +
    "in inner into is join left limit load not null on or order outer partition right rollup set " +
    "then union using when all true false";
  const KEYWORDS = {
    hive: "add alter analyze between buckets cast cluster clustered collection column columns " +
      "create data database databases delete delimited directory distribute drop except exists " +
      "external fields format formatted from having if inpath insert intersect items keys lateral " +
      "like lines local location merge msck over overwrite partitioned partitions rlike row rows " +
      "select semi serde serdeproperties show sort sorted stored table tables tablesample " +
      "tblproperties temporary terminated transform truncate update use values view where with",
    pig: "assert cogroup define dense dump filter flatten foreach generate if illustrate import " +
      "matches onschema otherwise parallel rank register returns sample split store stream through",
  };
  const TYPES = new Set(("array bag bigdecimal bigint biginteger binary boolean bytearray char " +
    "chararray date datetime decimal double float int long map smallint string struct timestamp " +
    "tinyint tuple varchar").split(" "));

  const tokenizer = keywords => ({
    startState: () => ({ inComment: false }),
    languageData: { commentTokens: { line: "--" } },
    token(stream, state) {
      if (state.inComment || stream.match("/*")) {
        state.inComment = !stream.match(/^.*?\*\//);
        if (state.inComment) stream.skipToEnd();
        return "comment";
      }
      if (stream.sol() && stream.match(/^%.*/)) return "meta";
      if (stream.match(/^--.*/)) return "comment";
      if (stream.match(/^(['"`])(\\.|(?!\1).)*\1?/)) return "string";
      if (stream.match(/^\d+\.?\d*\w*/)) return "number";
      if (stream.match(/^\$(\w+|\{[^}]*\})/)) return "variableName.special";
      if (!stream.match(/^\w+/)) return stream.next(), null;
      const word = stream.current().toLowerCase();
      if (keywords.has(word)) return "keyword";
      return TYPES.has(word) || stream.peek() === "(" ? "variableName.standard" : null;
    },
  });

  let shared;
  const load = async name => (await Object.values(shared[name])[0].get())();

  async function plugin() {
    const lab = await load("@jupyterlab/codemirror");
    const { StreamLanguage, language } = await load("@codemirror/language");
    const { Prec } = await load("@codemirror/state");
    const languages = Object.fromEntries(Object.entries(KEYWORDS).map(([name, own]) =>
      [name, StreamLanguage.define(tokenizer(new Set(`${SHARED} ${own}`.split(" "))))]));
    const byMagic = Prec.highest(language.computeN(["doc"], state => {
      const magic = /^%%(hive|pig)(ql)?\b/.exec(state.doc.line(1).text);
      return magic ? [languages[magic[1]]] : [];
    }));
    // Once the facet is in use, CodeMirror needs it to hold some language.
    const plain = StreamLanguage.define({ token: stream => (stream.skipToEnd(), null) });
    const extension = [byMagic, Prec.lowest(language.of(plain))];
    return {
      id: "shufflelab:highlighting",
      autoStart: true,
      requires: [lab.IEditorExtensionRegistry],
      activate: (app, registry) => registry.addExtension({
        name: "shufflelab-highlighting",
        factory: () => lab.EditorExtensionRegistry.createImmutableExtension(extension),
      }),
    };
  }

  (window._JUPYTERLAB ??= {}).shufflelab = {
    init: scope => { shared = scope; },
    get: () => plugin().then(made => () => ({ __esModule: true, default: made })),
  };
})();
