//! Parses Bash with tree-sitter, and works around the grammar's known mistakes.
//!
//! The parser is given a copy of the script in which troublesome characters are replaced. Offsets
//! stay the same, so the text of each node still comes from the original.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use crate::word::UNKNOWN;
use crate::{MAX_BYTES, MAX_STEPS};

thread_local! {
    /// This thread's tree-sitter parser for Bash, which is reused so that it keeps its buffers from
    /// one script to the next.
    static PARSER: RefCell<Parser> = RefCell::new(Parser::new());
}

pub struct SyntaxTree<'s> {
    source: &'s str,
    tree: Tree,
    /// The script's heredocs, keyed by the byte offset of their opening delimiter.
    heredocs: BTreeMap<usize, Heredoc>,
}

struct Heredoc {
    body: Range<usize>,
    /// The byte offset just after the line that closes the heredoc.
    end: usize,
}

/// A syntax tree node together with the script that it came from.
#[derive(Clone, Copy)]
pub struct Syntax<'t> {
    pub node: Node<'t>,
    script: &'t SyntaxTree<'t>,
}

impl<'s> SyntaxTree<'s> {
    /// Parses the Bash script `source`, and adds the parsing work to the counter `steps`. Returns
    /// `None` if the script is too long, has a heredoc that never closes, or takes `steps` over
    /// [`MAX_STEPS`].
    pub fn parse(source: &'s str, steps: &mut usize) -> Option<Self> {
        if source.len() > MAX_BYTES {
            return None;
        }
        PARSER.with_borrow_mut(|parser| Self::parse_with(parser, source, steps))
    }

    fn parse_with(parser: &mut Parser, source: &'s str, steps: &mut usize) -> Option<Self> {
        // Setting the language also resets the state of a parse that was abandoned.
        parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
        let mut sanitized = sanitize(source);
        let mut heredocs = BTreeMap::new();
        let mut exceeds_budget = |cost| {
            *steps += cost;
            *steps > MAX_STEPS
        };
        while !exceeds_budget(1 + source.len() / 1024) {
            // Recovering from errors can take quadratic time.
            let mut progress = |_: &ParseState| exceeds_budget(10);
            let options = ParseOptions::new().progress_callback(&mut progress);
            let mut read = |offset: usize, _| sanitized.get(offset..).unwrap_or_default();
            let tree = parser.parse_with_options(&mut read, None, Some(options))?;

            if source.contains("<<")
                && let Some(delimiter) = find(&tree, |node| delimiter(node, source))
            {
                let earlier = heredocs.range(..delimiter.start).next_back().map(|(_, found)| found);
                let heredoc = extract_heredoc(source, &mut sanitized, delimiter.clone(), earlier)?;
                heredocs.insert(delimiter.start, heredoc);
            } else if source.contains('\n')
                && let Some(offset) = find(&tree, |node| missed_line_end(node, &sanitized))
            {
                sanitized[offset] = b';';
            } else {
                return Some(Self { source, tree, heredocs });
            }
        }
        None
    }

    pub fn has_error(&self) -> bool {
        self.tree.root_node().has_error()
    }

    pub fn root(&self) -> Syntax<'_> {
        Syntax { node: self.tree.root_node(), script: self }
    }
}

/// Returns a copy of the script `source` in which the characters that tree-sitter's Bash grammar
/// mishandles are replaced by harmless ones of the same length.
fn sanitize(source: &str) -> Vec<u8> {
    let mut bytes = source.as_bytes().to_vec();
    for index in 0..bytes.len() {
        match &mut bytes[index..] {
            // The grammar's scanner passes code points to C's `isdigit`, which then reads out of
            // bounds.
            [byte @ 0x80..=0xff, ..] => *byte = b'.',
            // The grammar joins a line that begins like `\rm` to the line before.
            [b'\n', byte @ b'\\', b'a'..=b'z' | b'A'..=b'Z', ..] => *byte = b'.',
            // The grammar reads the word after a lone `$` as the name of a variable.
            [before, byte @ b'$', b' ' | b'\n' | b';', ..] if *before != b'$' => *byte = b'.',
            // The grammar expects digits after a number's base, and rejects `10#$n`.
            [b'0'..=b'9', byte @ b'#', b'$', ..] => *byte = b'+',
            _ => {}
        }
    }
    bytes
}

/// Returns the byte range of the heredoc delimiter, if `node` opens a heredoc. The grammar's own
/// node wrongly includes what follows the delimiter, such as `|sh` or `;`.
fn delimiter(node: Node, source: &str) -> Option<Range<usize>> {
    let word = source.get(node.byte_range()).filter(|_| node.kind() == "heredoc_start")?;
    let length =
        word.find([';', '&', '|', '<', '>', ')']).filter(|_| !word.starts_with(['\'', '"']));
    Some(node.start_byte()..node.start_byte() + length.unwrap_or(word.len()))
}

/// Blanks out a heredoc in `sanitized`, leaves a plain `< ...` redirection in its place, and
/// returns where its body was. The grammar rejects much that may follow a heredoc's delimiter on
/// the same line, such as `2>&1 | tail`.
fn extract_heredoc(
    source: &str,
    sanitized: &mut [u8],
    delimiter: Range<usize>,
    earlier: Option<&Heredoc>,
) -> Option<Heredoc> {
    let operator = source.get(..delimiter.start)?.rfind("<<")?;
    let strips_tabs = source[operator..].starts_with("<<-");
    let closer = source.get(delimiter.clone())?.replace(['\'', '"', '\\'], "");

    let mut line_ends =
        source[delimiter.end..].match_indices('\n').map(|(at, _)| delimiter.end + at);
    let line_end = line_ends.find(|&at| !source[..at].ends_with('\\'))?;
    // Two heredocs that open on one line follow each other.
    let start = earlier.map_or(0, |earlier| earlier.end).max(line_end + 1);
    let mut end = start;
    // Bash accepts a heredoc that never closes, but a misread delimiter would then hide commands.
    let closing = source[start..].split_inclusive('\n').find(|line| {
        end += line.len();
        let line = if strips_tabs { line.trim_start_matches('\t') } else { line };
        line.trim_end_matches(['\r', '\n']) == closer
    })?;
    sanitized[operator + 1..delimiter.start].fill(b' ');
    sanitized[delimiter].fill(b'.');
    sanitized[start..end].fill(b' ');
    Some(Heredoc { body: start..end - closing.len(), end })
}

/// Returns the byte offset at which a command should have ended, if tree-sitter's Bash grammar
/// wrongly merged two lines into `node`. The grammar can do that after a long pipeline.
fn missed_line_end(node: Node, sanitized: &[u8]) -> Option<usize> {
    if !matches!(node.kind(), "command" | "file_redirect" | "redirected_statement") {
        return None;
    }
    let mut cursor = node.walk();
    let parts: Vec<_> = node.children(&mut cursor).filter(|part| !part.is_extra()).collect();
    parts.windows(2).find_map(|pair| {
        let gap = sanitized.get(pair[0].end_byte()..pair[1].start_byte())?;
        let mut lines = gap.split_inclusive(|&byte| byte == b'\n');
        let breaks = lines.any(|line| line.ends_with(b"\n") && !line.ends_with(b"\\\n"));
        breaks.then(|| pair[0].end_byte())
    })
}

/// Returns the first `Some` that `test` gives for a node of `tree`, in source order. It does not
/// recurse, because the tree may be deep.
fn find<T>(tree: &Tree, mut test: impl FnMut(Node) -> Option<T>) -> Option<T> {
    let mut cursor = tree.walk();
    loop {
        if let Some(found) = test(cursor.node()) {
            return Some(found);
        }
        if !cursor.goto_first_child() {
            while !cursor.goto_next_sibling() {
                cursor.goto_parent().then_some(())?;
            }
        }
    }
}

impl<'t> Syntax<'t> {
    pub fn kind(self) -> &'static str {
        self.node.kind()
    }

    pub fn text(self) -> &'t str {
        self.slice(self.node.start_byte(), self.node.end_byte())
    }

    pub fn slice(self, start: usize, end: usize) -> &'t str {
        self.script.source.get(start..end).unwrap_or(UNKNOWN)
    }

    pub fn field(self, name: &str) -> Option<Self> {
        self.node.child_by_field_name(name).map(|node| Self { node, ..self })
    }

    pub fn fields(self, name: &str) -> Vec<Self> {
        let mut cursor = self.node.walk();
        self.node
            .children_by_field_name(name, &mut cursor)
            .map(|node| Self { node, ..self })
            .collect()
    }

    /// Returns the node's named children, without comments.
    pub fn children(self) -> Vec<Self> {
        let mut cursor = self.node.walk();
        let named = self.node.named_children(&mut cursor).filter(|node| node.kind() != "comment");
        named.map(|node| Self { node, ..self }).collect()
    }

    /// Returns all of the node's children, including keywords and operators.
    pub fn tokens(self) -> Vec<Self> {
        self.node.children(&mut self.node.walk()).map(|node| Self { node, ..self }).collect()
    }

    pub fn child(self, kind: &str) -> Option<Self> {
        self.children().into_iter().find(|child| child.kind() == kind)
    }

    /// Returns the body of the heredoc that this word opens, if it is a heredoc's delimiter.
    pub fn heredoc(self) -> Option<&'t str> {
        let Heredoc { body, .. } = self.script.heredocs.get(&self.node.start_byte())?;
        Some(self.slice(body.start, body.end))
    }

    pub fn has_token(self, token: &str) -> bool {
        self.node.children(&mut self.node.walk()).any(|child| child.kind() == token)
    }
}
