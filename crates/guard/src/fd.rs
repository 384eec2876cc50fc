//! Reads the command line of `fd`, which can run a command on each file that it finds.

use std::slice;

use judgectl_shell::args::Args;
use judgectl_shell::word::is_name_char;

use crate::call::{MAX_REPLACEMENTS, globs_below};

const EXEC_OPTIONS: &str = "-x -X --exec --exec-batch";
const OPTIONS_WITH_VALUE: &str = "-C -c -d -e -E -j -o -S -t -x -X --and --base-directory \
    --batch-size --change* --color --exact-depth --exclude --exec --exec-batch --extension \
    --ignore-file --max-depth --max-results --min-depth --newer --older --owner --search-path \
    --size --threads --type";

/// A call to `fd` that runs a command.
pub struct FdExec {
    /// The arguments of `fd` that select which files it finds. Each option's value is a separate
    /// word.
    search: Vec<String>,
    template: Vec<String>,
}

impl FdExec {
    /// Reads the arguments of an `fd` call. Returns `None` if it only lists files, and runs no command.
    pub fn parse(args: Args) -> Option<Self> {
        let mut words = args.0.iter();
        let mut search = Vec::new();
        let mut template = Vec::new();
        while let Some(word) = words.next() {
            let value = Args(slice::from_ref(word)).value(OPTIONS_WITH_VALUE);
            let option = value.and_then(|value| word.strip_suffix(value)).unwrap_or(word);
            let option = [option.trim_end_matches('=').to_owned()];
            if Args(&option).has(EXEC_OPTIONS) {
                template.extend(value.map(String::from));
                template.extend(words.by_ref().take_while(|word| *word != ";").cloned());
            } else {
                search.extend(option.into_iter().chain(value.map(String::from)));
            }
        }
        (!template.is_empty()).then_some(Self { search, template })
    }

    /// Returns the folder in which `fd` runs both its search and its `--exec` command.
    pub fn folder(&self) -> &str {
        self.values("-C --base-directory").last().unwrap_or(".")
    }

    /// Returns the commands that `fd --exec` would run, with a glob in place of the files that it
    /// finds.
    pub fn commands(&self) -> Vec<Vec<String>> {
        let command = |glob: &String| {
            let mut words: Vec<_> = self.template.iter().map(|word| fill_in(word, glob)).collect();
            if words == self.template {
                words.push(glob.clone());
            }
            words
        };
        self.globs().iter().map(command).collect()
    }

    /// Returns globs that cover every file that this `fd` call could find. The search pattern of
    /// `fd` is a regular expression unless `--glob` is given.
    fn globs(&self) -> Vec<String> {
        let args = Args(&self.search);
        let operands = args.operands(OPTIONS_WITH_VALUE);
        let (pattern, roots) = operands.split_first().unwrap_or((&"", &[]));
        let roots: Vec<_> = roots.iter().copied().chain(self.values("--search-path")).collect();
        let extensions = self.values("-e --extension");
        let mut names: Vec<_> =
            extensions.map(|name| format!("*.{}", name.trim_start_matches('.'))).collect();
        if names.is_empty() {
            names.push(match *pattern {
                _ if args.has("-p --full-path") => String::new(),
                glob if args.has("-g --glob") => glob.into(),
                word if !word.is_empty() && word.chars().all(is_name_char) => format!("*{word}*"),
                _ => String::new(),
            });
        }
        globs_below(&roots, &names)
    }

    fn values(&self, options: &str) -> impl Iterator<Item = &str> {
        let pairs = self.search.windows(2);
        pairs.filter(|pair| Args(&pair[..1]).has(options)).map(|pair| pair[1].as_str())
    }
}

/// Replaces the `fd` placeholders in `word`, such as `{}` and `{/}`, with the parts of `glob` that
/// they stand for.
fn fill_in(word: &str, glob: &str) -> String {
    let (folder, name) = glob.rsplit_once('/').unwrap_or((".", glob));
    let name = if name.is_empty() { "*" } else { name };
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    let parts = [
        ("{}", glob),
        ("{//}", folder),
        ("{/}", name),
        ("{.}", &format!("{folder}/{stem}")),
        ("{/.}", stem),
    ];
    let fill = |word: String, (placeholder, part): (&str, &str)| {
        word.replacen(placeholder, part, MAX_REPLACEMENTS)
    };
    parts.into_iter().fold(word.to_owned(), fill)
}
