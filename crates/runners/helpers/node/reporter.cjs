// A reporter for `node --test` that writes one JSON line for each test.
const { readFileSync } = require("node:fs");
const { relative, resolve } = require("node:path");
const { inspect } = require("node:util");
const { files } = require("./selection.cjs");

module.exports = async function* report(events) {
  const names = [];
  const errorOutput = new Map();
  yield '{"total":0}\n';
  for await (const { type, data } of events) {
    const file = resolve(data?.file?.replace(/^file:\/\//, "") ?? "");
    if (type === "test:stderr") errorOutput.set(file, (errorOutput.get(file) ?? "") + data.message);
    if (type === "test:start") names.splice(data.nesting, names.length, data.name);
    if (type !== "test:pass" && type !== "test:fail") continue;

    const { type: kind, error } = data.details;
    const isOnlyGroup = error ? error.failureType === "subtestsFailed" : kind === "suite";
    if (isOnlyGroup || (files && !files.includes(file))) continue;
    const isWholeFile = data.nesting === 0 && resolve(data.name) === file;
    // Node reports a pass for a file that exits before its first test.
    const ranNothing = isWholeFile && !error && readFileSync(file, "utf8").includes("node:test");
    const outcome = error ? "failed" : "passed";
    const explanation = isWholeFile ? errorOutput.get(file) : inspect(error?.cause ?? error);
    const line = JSON.stringify({
      group: relative(process.env.JUDGECTL_TEST_FOLDER, file),
      name: isWholeFile ? "" : [...names.slice(0, data.nesting), data.name].join(" > "),
      status: data.skip || data.todo || ranNothing ? "skipped" : outcome,
      message: error ? explanation : undefined,
    });
    yield `${line}\n`;
  }
};
