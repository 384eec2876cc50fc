//! Recognises wrappers: programs such as `sudo` that run the rest of their arguments as a command.

use crate::args::Args;
use crate::word::among;

pub struct WrappedCommand<'a> {
    pub command: Args<'a>,
    pub place: Place<'a>,
    /// True if the wrapper joins the command's words and passes them to a shell as a script.
    pub is_script: bool,
}

/// The location in which a wrapper program, such as `sudo` or `ssh`, runs its command: the current
/// folder, another folder, or another machine or container.
#[derive(PartialEq, Eq)]
pub enum Place<'a> {
    Here,
    Folder(&'a str),
    /// The command runs on another machine or in a container.
    Elsewhere,
}

/// The source of the commands that a shell runs, with the positional arguments that they get.
pub enum ShellInput<'a> {
    Script(&'a str, Args<'a>),
    Stdin(Args<'a>),
    /// The shell runs a script file. The arguments are the file's name followed by its own
    /// arguments.
    File(Args<'a>),
    /// The shell runs nothing, because it only checks the syntax.
    Nothing,
}

const CONTAINER_OPTIONS: &str = "-e -f -p -u -v -w --entrypoint --env --env-file --mount --name --network \
    --platform --publish --user --volume --workdir";
const PYTHON_PROJECT_OPTIONS: &str =
    "-e -n -p --directory --env-file --extra --group --package --project --python --with";
const CHDIR_OPTIONS: &str = "--chdir --cwd --directory";

/// A description of wrapper programs, such as `sudo`, that run another command: the program names,
/// their subcommand, the options that take a value, and the number of operands before the wrapped
/// command.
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
    ("uv poetry pipenv pipx pdm hatch conda rye pixi", "run", PYTHON_PROJECT_OPTIONS, 0),
    ("coverage", "run", "--include --omit --rcfile --source", 0),
    ("python python3* py php", "", "-W -X", 0),
    ("git", "submodule foreach", "", 0),
];

/// The JavaScript package managers that can run an installed program without `exec`, as in
/// `pnpm prisma`, unless they have a subcommand with that program's name.
const PACKAGE_MANAGERS: Wrapper = ("pnpm yarn bun", "", "-C -F --cwd --dir --filter", 0);
/// The programs installed from npm for which the guard has rules.
const NPM_PROGRAMS: &str = "cdk changeset del-cli firebase gh-pages jsr lerna netlify ovsx prisma \
    release-it rimraf semantic-release sequelize sequelize-cli serverless sls sst supabase typeorm \
    vercel vsce wrangler";

const REMOTE: &[Wrapper] = &[
    ("ssh", "", "-b -c -D -E -F -i -J -l -L -o -p -R", 1),
    ("docker podman docker-compose", "exec|run", CONTAINER_OPTIONS, 1),
    ("docker podman", "compose|container exec|run", CONTAINER_OPTIONS, 1),
    ("kubectl oc", "exec ... --", "", 0),
];

/// Returns the inner command that `program` runs, if `program` is a wrapper such as `sudo`, `env`
/// or `ssh`. Shells do not count as wrappers here.
pub fn unwrap<'a>(program: &str, args: Args<'a>) -> Option<WrappedCommand<'a>> {
    let is = |programs| among(programs, program);
    let strip = |&(programs, subcommand, options_with_value, operands): &Wrapper| {
        let args = is(programs).then(|| args.subcommand(subcommand))??;
        let (options, rest) = args.split(options_with_value);
        Some((options, Args(rest.0.get(operands..)?)))
    };
    let is_script = is("ssh watch git");
    if let Some((_, command)) = REMOTE.iter().find_map(strip) {
        return Some(WrappedCommand { command, place: Place::Elsewhere, is_script });
    }
    let is_packaged =
        |command: Args| command.shift().is_some_and(|(name, _)| among(NPM_PROGRAMS, name));
    let packaged = || strip(&PACKAGE_MANAGERS).filter(|&(_, command)| is_packaged(command));
    let (options, command) = LOCAL.iter().find_map(strip).or_else(packaged)?;
    let runs_no_command = match program {
        "command" => options.has("-v -V"),
        // The guard has rules only for modules run with `-m` and for frameworks' command-line
        // scripts.
        _ if is("python* py php") => {
            !options.has("-m") && !among("*manage.py *artisan", command.shift()?.0)
        }
        _ => false,
    };
    let folder = options.value(CHDIR_OPTIONS).or(match program {
        "env" => options.value("-C"),
        "sudo" => options.value("-D"),
        _ => None,
    });
    let is_script = is_script || is("env") && options.has("-S");
    let place = folder.map_or(Place::Here, Place::Folder);
    (!runs_no_command).then_some(WrappedCommand { command, place, is_script })
}

/// Returns where `program` gets its commands from, if `program` is a shell or `su`.
pub fn shell_input<'a>(program: &str, args: Args<'a>) -> Option<ShellInput<'a>> {
    let none = Args(&[]);
    if program == "su" {
        let script = args.value("-c --command");
        return Some(
            script.map_or(ShellInput::Stdin(none), |script| ShellInput::Script(script, none)),
        );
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
