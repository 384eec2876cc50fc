//! The errors of reading and merging config files.

use judgectl_messages::errors;

errors! {
    pub enum ConfigError {
        UnreadableRevision { name: String } =>
            "cannot read {name}"
            "{name} を読み込めません",
            hint "Commit the file as UTF-8 text."
            "ファイルを UTF-8 のテキストとしてコミットしてください。";
        MisspelledName { name: String, number: usize, cause: String, line: String, suggestion: String } =>
            "{name}, line {number}: {cause}\n  {line}"
            "{name} の {number} 行目: {cause}\n  {line}",
            hint "Did you mean `{suggestion}`?"
            "`{suggestion}` の間違いではありませんか？";
        NonAsciiSyntax { name: String, number: usize, cause: String, line: String } =>
            "{name}, line {number}: {cause}\n  {line}"
            "{name} の {number} 行目: {cause}\n  {line}",
            hint "The line has full-width characters or curly quotes; outside a string, type them as ASCII."
            "この行には全角の文字か引用符が含まれています。文字列の外では半角で入力してください。";
        InvalidLine { name: String, number: usize, cause: String, line: String } =>
            "{name}, line {number}: {cause}\n  {line}"
            "{name} の {number} 行目: {cause}\n  {line}",
            hint "Fix that line; `judgectl schema` lists every key."
            "この行を修正してください。使えるキーは `judgectl schema` で確認できます。";
        PersonalKeyInProject { file: String, key: String, user_file: String } =>
            "{file} sets `{key}`, which a project may not do, since its file arrives with a clone"
            "{file} に `{key}` がありますが、プロジェクトの設定ファイルはクローンに含まれて届くため、このキーは指定できません",
            hint "Move that key to {user_file}."
            "このキーを {user_file} に移してください。";
    }
}
