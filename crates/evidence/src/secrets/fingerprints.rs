//! Hashes by which the text of a private file is recognised elsewhere, without that text being
//! kept.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::values::{self, Known};
use super::{Masker, is_secret_file};
use crate::paths::{extension, is_source};
use crate::plain;
use crate::text::{among, file_name};

/// How many bytes at the start of a piece of text decide whether it may be from a private file, and
/// so is worth hashing in full. No piece is shorter.
pub(super) const ANCHOR_BYTES: usize = 7;
/// The number of bits in an anchor, which is the quick hash of the first bytes of a piece of
/// private text.
pub(super) const ANCHOR_BITS: u32 = 20;
/// The length of the longest piece of private text that gets one fingerprint. Longer text is split,
/// so that a part of it is recognised too.
const MAX_PIECE_BYTES: usize = 64;
/// The most lines that a private file may have for each line to count as a secret by itself, as in
/// a password file.
const MAX_LINES_OF_SHORT_FILE: usize = 3;
/// The length from which a line or a word is unlikely to occur twice by chance.
const DISTINCTIVE_BYTES: usize = 16;

/// The hash of one piece of private text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Fingerprint {
    pub(super) anchor: u32,
    pub(super) length: u8,
    pub(super) hash: [u8; 8],
    pub kind: PieceKind,
}

/// The kind of text that a fingerprint from a private file stands for, such as a secret value or a
/// line of code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum PieceKind {
    /// Something that may be a secret by itself, such as a token or the only line of a file.
    Value,
    Line,
    /// A line of code from a private file. Such a line is often written twice by chance, so it is
    /// masked only as part of a passage of several private lines.
    LineOfCode,
    /// The first line of a private CSV or TSV file, if it looks like column names. Made-up data has
    /// the same column names.
    Header,
}

/// How much of a file's text is private.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Privacy {
    /// All of the file's text is private, because the person wrote the file or put it in the
    /// workspace.
    Whole,
    /// Only the text that looks like a secret is private. The agent may have written the file, and
    /// masking its lines would hide that work from the judges.
    Secrets,
}

impl Fingerprint {
    /// Returns the hashes by which to recognise text from the private file at `path`, whose content
    /// is `text`.
    pub fn of_file(path: &str, text: &str, privacy: Privacy) -> BTreeSet<Self> {
        let text = plain(text.trim_start_matches('\u{feff}'));
        let lines = values::without_public_blocks(&text).filter(|line| !line.is_empty());
        let lines: Vec<_> = lines.filter(|line| !line.starts_with("-----")).collect();
        let is_short = lines.len() <= MAX_LINES_OF_SHORT_FILE;
        let mut known = Known::default();
        let mut prints = BTreeSet::new();

        lines.iter().flat_map(|line| random_words(line)).for_each(|word| known.add(word));
        if is_secret_file(path) {
            // The plain settings in a secret file stay readable.
            known.add_file(&text);
            let bare = lines.iter().filter(|line| is_short && !line.contains(['=', ':', '#', '[']));
            bare.for_each(|line| known.add(line));
        } else {
            Masker::default().find(&text).into_iter().for_each(|span| known.add(&text[span]));
            let is_one_value =
                is_short && (privacy == Privacy::Whole || values::hints_at_secret(file_name(path)));
            let is_table = among("csv tsv", extension(path));
            let has_header = is_table && starts_with_column_names(&lines);
            // A log without times is a program's saved output, which its next run prints again.
            let is_saved_output =
                |(_, line): &(_, &str)| extension(path) == "log" && !has_time(line);
            for (index, line) in lines.into_iter().enumerate().skip_while(is_saved_output) {
                quoted_secret(line).into_iter().for_each(|value| known.add(value));
                let is_code =
                    is_source(path) || !is_table && line.ends_with(|c| "{}[]();:,>".contains(c));
                if index == 0 && has_header && privacy == Privacy::Whole {
                    prints.extend(Self::of_text(line, PieceKind::Header));
                } else if is_one_value && !is_code {
                    known.add(line);
                } else if privacy == Privacy::Whole && is_distinctive(line) {
                    let kind =
                        if is_code && !is_short { PieceKind::LineOfCode } else { PieceKind::Line };
                    prints.extend(Self::of_text(line, kind));
                }
            }
        }
        prints.extend(known.values.iter().flat_map(|value| Self::of_text(value, PieceKind::Value)));
        prints
    }

    /// Splits `text` into pieces, and returns their fingerprints. The last piece overlaps the one
    /// before it, so that it is not too short to be distinctive.
    fn of_text(text: &str, kind: PieceKind) -> impl Iterator<Item = Self> {
        let last = text.len().saturating_sub(MAX_PIECE_BYTES);
        let starts = (0..last).step_by(MAX_PIECE_BYTES - 4).chain([last]);
        starts.filter_map(move |start| {
            let rest = &text[text.ceil_char_boundary(start)..];
            let piece = &rest.as_bytes()[..rest.floor_char_boundary(MAX_PIECE_BYTES)];
            let anchor = anchor(piece.first_chunk()?);
            Some(Self { anchor, length: piece.len() as u8, hash: hash(piece), kind })
        })
    }
}

/// Returns the anchor of a piece of text that begins with `bytes`: a short hash of those bytes,
/// used to look up fingerprints of private text. It is quick enough to compute at every position of
/// a text.
pub(super) fn anchor(bytes: &[u8; ANCHOR_BYTES]) -> u32 {
    let [a, b, c, d, e, f, g] = *bytes;
    let number = u64::from_le_bytes([a, b, c, d, e, f, g, 0]);
    (number.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - ANCHOR_BITS)) as u32
}

pub(super) fn hash(piece: &[u8]) -> [u8; 8] {
    *Sha256::digest(piece).first_chunk().expect("a SHA-256 hash has 32 bytes")
}

/// Returns whether `line` seems to have a date or a time: eight digits in a row, or three numbers
/// that are joined as in `9:05:30` and `2026年12月01日`.
fn has_time(line: &str) -> bool {
    let class_of = |c: char| match c {
        '0'..='9' => '#',
        ' ' => ' ',
        _ => '-',
    };
    let shape: String = line.chars().map(class_of).collect();
    shape.contains("#-##-##") || shape.contains("########")
}

/// Returns the words in `line` that look like a token or a generated password.
fn random_words(line: &str) -> impl Iterator<Item = &str> {
    let words = line.split(|c: char| !c.is_ascii_alphanumeric() && !"+_-".contains(c));
    words.filter(|word| word.len() >= 12 && values::is_random(word) && !values::is_readable(word))
}

/// Returns the last quoted text in `line`, if the words before it suggest a secret, as in
/// `define('DB_PASSWORD', '…');`.
fn quoted_secret(line: &str) -> Option<&str> {
    let end = line.rfind(['"', '\''])?;
    let (before, value) = line[..end].rsplit_once(&line[end..=end])?;
    (values::hints_at_secret(before) && !values::is_setting(value)).then_some(value)
}

fn is_distinctive(line: &str) -> bool {
    let has_substance = line.chars().filter(|c| c.is_alphanumeric()).count() >= 5;
    let is_long = line.len() >= DISTINCTIVE_BYTES || line.len() >= 10 && values::is_random(line);
    has_substance && is_long && !values::is_ordinary(line)
}

/// Returns whether the first of a table's `rows` names its columns. A long row that looks like the
/// others may well be data, and then it counts as data.
fn starts_with_column_names(rows: &[&str]) -> bool {
    let has_data = |row: &&&str| row.contains(|c: char| c.is_numeric() || c == '@');
    let [first, others @ ..] = rows else { return false };
    let differs_from_others = 2 * others.iter().filter(has_data).count() > others.len();
    !has_data(&first) && !others.is_empty() && (differs_from_others || !is_distinctive(first))
}
