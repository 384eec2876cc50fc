//! The error that is reported when a log cannot be read.

use std::{fmt, io};

use judgectl_messages::{Language, Problem, UserError};

use crate::LogFormat;

/// The reason why a log could not be read.
///
/// The messages do not name the input, so the caller should add its name. The type does not
/// implement `std::error::Error`, so that `?` converts it to a [`UserError`].
#[derive(Debug)]
pub enum TranscriptError {
    /// The input is empty, or has only white space.
    Empty,
    /// The input is binary data, such as a compressed file.
    Binary,
    /// The path names a folder instead of a file.
    Folder,
    /// The input is JSON, but not in any supported log format.
    OtherJson,
    /// The log has a supported format, but no message or tool call from the agent.
    NoActivity(LogFormat),
    /// The operating system failed to open or read the input.
    Io(io::Error),
}

impl Problem for TranscriptError {
    fn message(&self, language: Language) -> String {
        let pick = |english: &str, japanese: &str| translated(language, english, japanese);
        match self {
            Self::Empty => pick("the log is empty", "ログが空です"),
            Self::Binary => {
                pick("the log is binary data, not text", "ログがテキストではなくバイナリデータです")
            }
            Self::Folder => pick(
                "the path is a folder, not a log file",
                "指定されたパスはログファイルではなくフォルダーです",
            ),
            Self::OtherJson => pick(
                "the input is JSON, but not a log that judgectl can read",
                "JSON ですが、judgectl が対応しているログ形式ではありません",
            ),
            Self::NoActivity(format) => pick(
                &format!("the log has no readable message or tool call from the agent ({format})"),
                &format!(
                    "ログにエージェントのメッセージもツール呼び出しも見つかりません（形式: {format}）"
                ),
            ),
            Self::Io(error) => pick(
                &format!("reading the log failed: {error}"),
                &format!("ログの読み込みに失敗しました: {error}"),
            ),
        }
    }

    fn hint(&self, language: Language) -> String {
        let pick = |english: &str, japanese: &str| translated(language, english, japanese);
        match self {
            Self::Empty => pick(
                "Pass the log of a session that has had at least one turn.",
                "1 ターン以上進んだセッションのログを指定してください。",
            ),
            Self::Binary => pick(
                "Unpack the file if it is compressed, or pass a .jsonl session log.",
                "圧縮ファイルなら展開してください。そうでなければ .jsonl 形式のセッションログを指定してください。",
            ),
            Self::Folder => pick(
                "Pass one of the .jsonl session logs in the folder.",
                "フォルダー内にある .jsonl 形式のセッションログを 1 つ指定してください。",
            ),
            Self::OtherJson => pick(
                "Pass a Claude Code or Codex session log, or the output of \
                 `claude -p --output-format stream-json --verbose` or `codex exec --json`.",
                "Claude Code か Codex のセッションログ、または \
                 `claude -p --output-format stream-json --verbose` か `codex exec --json` \
                 の出力を指定してください。",
            ),
            Self::NoActivity(_) => pick(
                "Let the agent finish a turn, or pass another log.",
                "エージェントのターンが終わるのを待つか、別のログを指定してください。",
            ),
            Self::Io(_) => pick(
                "Check the path and its permissions.",
                "パスとアクセス権限を確認してください。",
            ),
        }
    }
}

fn translated(language: Language, english: &str, japanese: &str) -> String {
    match language {
        Language::English => english.to_owned(),
        Language::Japanese => japanese.to_owned(),
    }
}

impl fmt::Display for TranscriptError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message(Language::English))
    }
}

impl From<io::Error> for TranscriptError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::IsADirectory => Self::Folder,
            _ => Self::Io(error),
        }
    }
}

impl From<TranscriptError> for anyhow::Error {
    fn from(problem: TranscriptError) -> Self {
        Self::new(UserError::new(problem, None))
    }
}
