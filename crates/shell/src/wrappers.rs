//! Programs that run the rest of their arguments as a command.

use crate::args::Args;
use crate::word::among;

pub struct WrappedCommand<'a> {
    pub command: Args<'a>,
    pub place: Place<'a>,
    /// Whether the words are joined and handed to a shell.
    pub is_script: bool,
}

#[derive(PartialEq, Eq)]
pub enum Place<'a> {
    Here,
    Folder(&'a str),
    /// Another machine or a container.
    Elsewhere,
}

/// Where a shell takes its commands from, and the arguments that they see.
pub enum ShellInput<'a> {
    Script(&'a str, Args<'a>),
    Stdin(Args<'a>),
    /// A file's name, and then its arguments.
    File(Args<'a>),
    /// It only checks the syntax.
    Nothing,
}

const CONTAINER: &str = "-e -f -p -u -v -w --entrypoint --env --env-file --mount --name --network \
    --platform --publish --user --volume --workdir";
const PYTHON_PROJECT: &str =
    "-e -n -p --directory --env-file --extra --group --package --project --python --with";
const CHANGES_FOLDER: &str = "--chdir --cwd --directory";

/// The programs, their subcommand, the options that take a value, and how many operands come
/// before the command.
type Wrapper = (&'static str, &'static str, &'static str, usize);

const LOCAL: &[Wrapper] = &[
    ("{ ! builtin busybox caffeinate command coproc nohup setsid shx unbuffer", "", "", 0),
    ("sudo doas", "", "-C -D -g -h -p -r -t -u -U --chdir --group --user", 0),
    ("env", "", "-C -u --chdir --unset", 0),
    ("exec", "", "-a", 0),
    ("time", "", "-f -o --format --output", 0),
    ("nice ionice stdbuf", "", "-c -e -i -n -o --adjustment", 0),
    ("timeout gtimeout", "", "-k -s --kill-after --signal", 1),
    ("flock", "", "-E -w --timeout", 1),
    ("watch", "", "-n --interval", 0),
    ("xvfb-run", "", "-e -f -n -p -s --server-args --server-num", 0),
    ("c8 nyc", "", "-o -r --exclude --include --reporter", 0),
    ("npx bunx pnpx uvx cross-env dotenv", "", "-e -p --from --package --python --with", 0),
    ("npm pnpm yarn bun bundle", "exec|dlx|x", "-p --package", 0),
    ("mise", "exec|x ... --", "", 0),
    ("uv poetry pipenv pipx pdm hatch conda rye pixi", "run", PYTHON_PROJECT, 0),
    ("coverage", "run", "--include --omit --rcfile --source", 0),
    ("python python3* py php", "", "-W -X", 0),
    ("git", "submodule foreach", "", 0),
];

/// These run a package's program without `exec`, unless they have a subcommand of that name.
const PACKAGE_MANAGERS: Wrapper = ("pnpm yarn bun", "", "-C -F --cwd --dir --filter", 0);
/// The programs from npm that the rules know.
const PACKAGED: &str = "cdk changeset del-cli firebase gh-pages jsr lerna netlify ovsx prisma \
    release-it rimraf semantic-release sequelize sequelize-cli serverless sls sst supabase typeorm \
    vercel vsce wrangler";

const REMOTE: &[Wrapper] = &[
    ("ssh", "", "-b -c -D -E -F -i -J -l -L -o -p -R", 1),
    ("docker podman docker-compose", "exec|run", CONTAINER, 1),
    ("docker podman", "compose|container exec|run", CONTAINER, 1),
    ("kubectl oc", "exec ... --", "", 0),
];

/// What `program` runs, if it is a wrapper other than a shell.
pub fn unwrap<'a>(program: &str, args: Args<'a>) -> Option<WrappedCommand<'a>> {
    let is = |programs| among(programs, program);
    let strip = |&(programs, subcommand, valued, operands): &Wrapper| {
        let args = is(programs).then(|| args.subcommand(subcommand))??;
        let (options, rest) = args.split(valued);
        Some((options, Args(rest.0.get(operands..)?)))
    };
    let is_script = is("ssh watch git");
    if let Some((_, command)) = REMOTE.iter().find_map(strip) {
        return Some(WrappedCommand { command, place: Place::Elsewhere, is_script });
    }
    let is_packaged =
        |command: Args| command.shift().is_some_and(|(name, _)| among(PACKAGED, name));
    let packaged = || strip(&PACKAGE_MANAGERS).filter(|&(_, command)| is_packaged(command));
    let (options, command) = LOCAL.iter().find_map(strip).or_else(packaged)?;
    let runs_no_command = match program {
        "command" => options.has("-v -V"),
        // Only modules and the front ends of frameworks have names that the rules know.
        _ if is("python* py php") => {
            !options.has("-m") && !among("*manage.py *artisan", command.shift()?.0)
        }
        _ => false,
    };
    let folder = options.value(CHANGES_FOLDER).or(match program {
        "env" => options.value("-C"),
        "sudo" => options.value("-D"),
        _ => None,
    });
    let is_script = is_script || is("env") && options.has("-S");
    let place = folder.map_or(Place::Here, Place::Folder);
    (!runs_no_command).then_some(WrappedCommand { command, place, is_script })
}

/// What `program` runs, if it is a shell.
pub fn shell_input<'a>(program: &str, args: Args<'a>) -> Option<ShellInput<'a>> {
    let none = Args(&[]);
    if program == "su" {
        let script = args.value("-c --command");
        return Some(script.map_or(ShellInput::Stdin(none), |it| ShellInput::Script(it, none)));
    }
    let (options, rest) = among("sh bash dash ksh zsh", program).then(|| args.split("-o -O"))?;
    Some(match rest.shift() {
        _ if options.has("-n") => ShellInput::Nothing,
        Some((script, rest)) if options.has("-c") => {
            ShellInput::Script(script, rest.shift().map_or(none, |(_name, args)| args))
        }
        Some((file, _)) if file != "-" && !options.has("-s") => ShellInput::File(rest),
        _ => ShellInput::Stdin(rest),
    })
}
