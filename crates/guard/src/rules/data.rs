//! Detects commands that drop or empty tables and databases.

use super::is_dry_run;
use crate::call::Call;
use crate::paths;
use judgectl_shell::word::{among, is_name_char};

/// The commands that drop or empty a database, as rules for [`Call::matches`].
const DROP_COMMANDS: &[&str] = &[
    "dropdb",
    "mysqladmin ... drop",
    "pg_restore --clean -c",
    "mongorestore --drop",
    "knex migrate:rollback --all",
    "drizzle-kit push --force",
    "prisma migrate reset",
    "prisma db push --force-reset --accept-data-loss",
    "rails|rake ... db:drop|db:drop:*|db:reset|db:purge|db:migrate:reset|db:schema:load",
    "rails|rake ... db:truncate_all|db:seed:replant",
    "artisan migrate:fresh|migrate:reset|migrate:refresh|db:wipe",
    "manage.py|django-admin flush|reset_db",
    "mix ecto.drop|ecto.reset",
    "supabase|sqlx|diesel db|database reset|drop",
    "sequelize|sequelize-cli|typeorm db:drop|schema:drop|db:migrate:undo:all",
    "migrate|dbmate|goose ... drop|reset",
    "alembic downgrade base",
    "flyway clean",
    "dotnet ef database drop",
    "heroku pg:reset",
    "firebase firestore:delete|database:remove",
    "bq rm",
    // A database in a container keeps its data in a volume.
    "docker|podman compose down --volumes -v",
    "docker-compose|podman-compose down --volumes -v",
    "docker|podman volume rm|remove|prune",
    "docker|podman system prune --volumes",
    "npm|pnpm|yarn|bun|make|just ... db:reset|db:drop|db-reset|db-drop",
];

const SQL_CLIENTS: &str = "psql pgcli mysql mycli mariadb sqlite sqlite3 duckdb sqlcmd sqlplus \
    clickhouse clickhouse-client cockroach cqlsh usql bq snowsql turso";

/// The subcommands that execute SQL, as rules for [`Call::matches`].
const SQL_SUBCOMMANDS: &[&str] = &[
    "wrangler d1 execute",
    "manage.py|django-admin dbshell",
    "rails db|dbconsole",
    "prisma db execute",
];

/// Returns whether `call` would drop or empty a column, a table or a database.
pub fn drops(call: &Call) -> bool {
    let mut inputs = call.args.iter().map(without_option).chain([call.stdin]);
    if call.is(SQL_CLIENTS) && inputs.clone().any(sql_drops) {
        !has_throwaway_database(call)
    } else if SQL_SUBCOMMANDS.iter().any(|rule| call.matches(rule)) {
        inputs.any(sql_drops)
    } else if call.is("redis-cli valkey-cli keydb-cli") {
        let mut verbs =
            inputs.flat_map(str::lines).filter_map(|line| line.split_whitespace().next());
        verbs.any(|verb| among("FLUSHALL FLUSHDB", &verb.to_ascii_uppercase()))
    } else if call.is("mongo mongosh") {
        let drops = [".dropDatabase(", ".drop(", ".deleteMany({})", ".remove({})"];
        let mut scripts = inputs.map(|script| script.replace(char::is_whitespace, ""));
        scripts.any(|script| drops.iter().any(|drop| script.contains(drop)))
    } else {
        DROP_COMMANDS.iter().any(|rule| call.matches(rule)) && !is_dry_run(call)
    }
}

/// Returns whether the database that `call` opens is in memory or in a temporary file.
fn has_throwaway_database(call: &Call) -> bool {
    let is_temporary = |file: &&str| paths::is_scratch(&call.path(file), call.scene);
    call.args.iter().any(|arg| arg == ":memory:")
        || call.is("sqlite sqlite3 duckdb")
            && call.args.operands("").first().is_some_and(is_temporary)
}

/// Returns the value in `--command=VALUE`, `-cVALUE` or `-eVALUE`, and any other argument
/// unchanged.
fn without_option(arg: &str) -> &str {
    match arg.split_once('=') {
        Some((name, value)) if name.starts_with("--") && !name.contains(' ') => value,
        _ => arg.strip_prefix("-c").or(arg.strip_prefix("-e")).unwrap_or(arg),
    }
}

fn sql_drops(sql: &str) -> bool {
    bare_sql(sql).to_ascii_uppercase().split(';').any(|statement| {
        let words: Vec<_> = statement.split_whitespace().collect();
        let is_kind = |kind| among("TABLE DATABASE SCHEMA KEYSPACE OWNED", kind);
        match words[..] {
            ["TRUNCATE", _, ..] => true,
            // The word COLUMN may be left out, so it is the harmless drops that are listed.
            ["ALTER", "TABLE", ..] => words.windows(2).any(|pair| {
                let keeps_data =
                    "CONSTRAINT DEFAULT NOT INDEX KEY PRIMARY FOREIGN CHECK IDENTITY EXPRESSION";
                pair[0] == "TRUNCATE" || pair[0] == "DROP" && !among(keeps_data, pair[1])
            }),
            ["DELETE", "FROM", ..] | ["UPDATE", _, ..] => affects_every_row(&words),
            _ => words.windows(2).any(|pair| pair[0] == "DROP" && is_kind(pair[1])),
        }
    })
}

/// Returns whether the words of a `DELETE` or `UPDATE` statement have no `WHERE` clause, or one
/// that is always true. Punctuation is already removed, so `1 = 1` arrives as `1 1`.
fn affects_every_row(words: &[&str]) -> bool {
    let condition = words.iter().position(|word| *word == "WHERE").map(|at| &words[at + 1..]);
    matches!(condition, None | Some(["TRUE"] | ["1"] | ["1", "1"]))
}

/// Returns `sql` without its string literals, comments, punctuation and the client's own
/// `\commands`.
fn bare_sql(mut sql: &str) -> String {
    const SKIPPED: [(&str, &str); 5] =
        [("'", "'"), ("--", "\n"), ("/*", "*/"), ("\\", "\n"), ("\n.", "\n")];

    let mut code = String::new();
    while let Some(c) = sql.chars().next() {
        if let Some((open, close)) = SKIPPED.iter().find(|(open, _)| sql.starts_with(open)) {
            sql = sql[open.len()..].split_once(close).map_or("", |(_, rest)| rest);
            code.push(' ');
        } else {
            sql = &sql[c.len_utf8()..];
            code.push(if is_name_char(c) || c == ';' || !c.is_ascii() { c } else { ' ' });
        }
    }
    code
}
