//! No modules import each other in a circle. A child may use its parent, and a parent its child.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use judgectl_testkit::repository;
use regex::Regex;

use crate::support::files;

/// From the root of a crate, such as `["judges", "panel", "Panel"]`.
type ItemPath = Vec<String>;
/// The siblings that each module uses.
type Graph = BTreeMap<ItemPath, BTreeSet<ItemPath>>;

/// The paths that begin at `tokens`, with `a::{b, c::d}` spread into `a::b` and `a::c::d`.
fn spread(tokens: &mut &[&str], mut path: ItemPath) -> Vec<ItemPath> {
    while let Some(&token) = tokens.split_off_first() {
        if token == "{" {
            let mut paths = Vec::new();
            while let Some(&next) = tokens.first().filter(|next| **next != "}") {
                match next {
                    "," => *tokens = &tokens[1..],
                    "as" => *tokens = &tokens[2..],
                    _ => paths.extend(spread(tokens, path.clone())),
                }
            }
            tokens.split_off_first();
            return paths;
        }
        match token {
            "crate" => path.clear(),
            "super" => drop(path.pop()),
            "self" => {}
            name => path.push(name.into()),
        }
        if tokens.first() != Some(&"::") {
            break;
        }
        *tokens = &tokens[1..];
    }
    vec![path]
}

/// What the code of `module` names, apart from its comments, strings and unit tests.
fn mentions(module: &ItemPath, source: &str) -> Vec<ItemPath> {
    let code = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let token = Regex::new(r##"//.*|r#"(?s:.*?)"#|'\\?.'|"(?s:\\.|[^"])*"|\w+|::|\S"##).unwrap();
    let tokens: Vec<_> = token.find_iter(code).map(|found| found.as_str()).collect();
    let starts = (1..tokens.len()).filter(|&at| match tokens[at] {
        "crate" | "super" => tokens[at - 1] != "::" && tokens.get(at + 1) == Some(&"::"),
        _ => tokens[at - 1] == "use",
    });
    starts.flat_map(|at| spread(&mut &tokens[at..], module.clone())).collect()
}

fn graph(sources: impl IntoIterator<Item = (PathBuf, String)>) -> Graph {
    let mut modules = BTreeMap::new();
    for (file, source) in sources {
        let mut module: ItemPath =
            file.with_extension("").iter().map(|part| part.to_string_lossy().into()).collect();
        module.pop_if(|last| ["lib", "main", "mod"].contains(&last.as_str()));
        modules.insert(module.clone(), mentions(&module, &source));
    }
    // `super::Panel` is a use of `panel` if the parent only hands it on.
    let origin = |path: &ItemPath| {
        let home = (0..=path.len()).rfind(|&end| modules.contains_key(&path[..end]))?;
        let name = path.get(home)?;
        modules[&path[..home]].iter().find(|it| it.len() > home + 1 && it.last() == Some(name))
    };
    let mut graph = Graph::new();
    for (module, paths) in &modules {
        for path in paths.iter().map(|path| origin(path).unwrap_or(path)) {
            if let Some(fork) = module.iter().zip(path).position(|(ours, theirs)| ours != theirs)
                && modules.contains_key(&path[..=fork])
            {
                graph.entry(module[..=fork].into()).or_default().insert(path[..=fork].into());
            }
        }
    }
    graph
}

/// Each use, as `a -> b`, from which some chain of uses leads back.
fn circular_uses(graph: &Graph) -> Vec<String> {
    let leads = |from, to| {
        let (mut seen, mut pending) = (BTreeSet::new(), vec![from]);
        while let Some(module) = pending.pop() {
            pending.extend(graph.get(module).into_iter().flatten().filter(|it| seen.insert(*it)));
        }
        seen.contains(to)
    };
    let uses = graph.iter().flat_map(|(user, used)| used.iter().map(move |used| (user, used)));
    uses.filter(|&(user, used)| leads(used, user))
        .map(|(user, used)| format!("{} -> {}", user.join("::"), used.join("::")))
        .collect()
}

#[test]
fn no_modules_import_each_other_in_a_circle() {
    let mut circles = Vec::new();
    for folder in repository().join("crates").read_dir().unwrap().map(Result::unwrap) {
        let sources = files(&folder.path().join("src")).into_iter();
        let sources = sources.filter(|(path, _)| path.extension().is_some_and(|end| end == "rs"));
        let graph = graph(sources.map(|(path, bytes)| (path, String::from_utf8(bytes).unwrap())));
        let name = folder.file_name();
        circles.extend(circular_uses(&graph).iter().map(|it| format!("{}: {it}", name.display())));
    }
    assert!(circles.is_empty(), "{circles:#?}");
}

#[test]
fn a_circle_is_seen_however_it_is_written() {
    let sources = [
        ("lib.rs", "mod a; pub use self::a::A;"),
        ("a.rs", "mod x; use crate::{b::{self, B as C}, d};"),
        ("b/mod.rs", "mod inner;"),
        ("b/inner.rs", "fn f() { super::super::c::g() }"),
        ("c.rs", "//! C.\nuse crate::A;"),
        ("d.rs", "// crate::a\nconst S: &str = \"crate::a\";"),
        ("a/x.rs", "use super::{A, y::Y};"),
        ("a/y.rs", "pub(crate) use crate::a::x::*;"),
    ];
    let graph = graph(sources.map(|(file, source)| (file.into(), source.into())));
    assert_eq!(
        circular_uses(&graph),
        ["a -> b", "a::x -> a::y", "a::y -> a::x", "b -> c", "c -> a"]
    );
}
