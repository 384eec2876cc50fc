// Loaded into every Node process. It gives Jest, Vitest and Mocha the options for a report.
const { files } = require("./selection.cjs");

const { env, argv } = process;
const entry = argv[1] ?? "";
const reports = env.JUDGECTL_TEST_REPORTS;

/** Replaces the runner's option to stop at the first failure, and adds the other options. */
function configure(options, filters) {
  delete env.JUDGECTL_TEST_REPORTS;
  if (filters?.length === 0) process.exit(0);
  const isBail = (word) => word === "-b" || /^--bail(=|$)/.test(word ?? "");
  const isBailCount = (word, index) => isBail(argv[index - 1]) && /^\d+$/.test(word);
  const kept = argv.filter((word, index) => !isBail(word) && !isBailCount(word, index));
  const selection = filters ? ["--passWithNoTests", ...filters] : [];
  const added = [...options, ...selection].filter((word) => !kept.includes(word));
  argv.splice(0, argv.length, ...kept, ...added);
}

if (env.JUDGECTL_TEST_IS_NODE && env.NODE_TEST_CONTEXT) {
  // `node --test` runs each file in a process of its own.
  delete env.JUDGECTL_TEST_IS_NODE;
  if (files && !files.includes(entry)) process.exit(0);
} else if (reports) {
  // Vitest writes its JSON report in Jest's format.
  const report = `${reports}/jest-${process.pid}.json`;
  if (/\/(jest(\.js)?|react-scripts\/scripts\/test\.js)$/.test(entry)) {
    const patterns = files?.map((file) => file.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
    configure(["--json", `--outputFile=${report}`, "--bail=0"], patterns);
  } else if (/\/vitest(\.mjs)?$/.test(entry)) {
    configure(["--reporter=default", "--reporter=json", `--outputFile.json=${report}`, "--bail=0"], files);
  } else if (/\/_?mocha(\.js)?$/.test(entry)) {
    configure(["--reporter=tap", "--no-bail"]);
  }
}
