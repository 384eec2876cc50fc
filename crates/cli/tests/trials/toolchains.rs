//! Which of the person's programs and environments the sandbox shows.

use crate::support::*;

/// Defines `venv FOLDER`, which makes an environment with an installed tool and the person's hooks.
const VENV: &str = r#"venv() {
    put "$1/pyvenv.cfg" ''; script "$1/bin/tool" "echo $(basename "$1")"
    put "$1/lib/python3/site-packages/tool-1.dist-info/RECORD" '../../../bin/tool,sha256=0,1'
    script "$1/bin/postactivate" 'export TOKEN=hidden'; put "$1/bin/settings.sh" hidden
    put "$1/bin/activate" 'export TOKEN=hidden'
}
"#;

#[tokio::test]
async fn the_persons_own_scripts_are_hidden_and_installed_programs_beside_them_run() {
    let machine = Machine::with(
        r#"cd ~
        for file in bin/deploy bin/old/backup .local/bin/sync .local/lib/own.sh .rbenv/vars tools/vpn dotfiles/bin/login \
            dotfiles/lib/common.sh dotfiles/mail.sh work/bin/release
        do script $file 'TOKEN=hidden'; done
        ln -s ~/dotfiles/mail.sh bin/mail; ln -s ~/work/bin/release .local/bin/release

        cp /bin/echo bin/echo
        script .local/bin/pytest 'echo pytest'
        put .local/lib/python3/site-packages/pytest-1.dist-info/RECORD '../../../bin/pytest,,'
        script .npm/lib/node_modules/pnpm/bin/pnpm 'cat ~/.npm/lib/node_modules/pnpm/dist/name'
        put .npm/lib/node_modules/pnpm/dist/name pnpm; ln -s ~/.npm/lib/node_modules/pnpm/bin/pnpm bin
        script maven/bin/mvn 'echo maven'; put maven/lib/core.jar ''"#,
    );
    let machine = machine.with_path("~/bin:~/.local/bin:~/tools:~/dotfiles/bin:~/maven/bin:");
    let script = "grep -Rsl hidde[n] ~; ~/bin/echo compiled; pytest; pnpm; mvn";
    assert_eq!(output(&machine.sandbox().await, script).await, "compiled\npytest\npnpm\nmaven");
}

#[tokio::test]
async fn only_the_environments_of_this_project_are_shown_and_without_their_hooks() {
    let machine = Machine::with(&format!(
        r#"{VENV}
        for name in other active recorded editable linked; do venv ~/.virtualenvs/$name; done
        put ~/.virtualenvs/other/.project ~/other; put ~/.virtualenvs/recorded/.project "$PWD"
        put ~/.virtualenvs/editable/lib/python3/site-packages/app.pth "$PWD/src"
        ln -s ~/.virtualenvs/linked .venv
        hash=$(printf %s "$PWD" | sha256sum | cut -c-12 | perl -ne 'print pack "H12", $_' | basenc --base64url)
        venv ~/.cache/pypoetry/virtualenvs/poetry-$hash-py3; venv ~/.cache/pypoetry/virtualenvs/other-0-py3
        venv ~/.local/share/virtualenvs/other; venv ~/.pyenv/versions/3/envs/other
        script ~/.pyenv/versions/3/envs/pinned/bin/tool 'echo pinned'; put .python-version pinned"#
    ));
    let machine = machine.with_variable("VIRTUAL_ENV", "~/.virtualenvs/active");
    let script =
        "grep -Rsl hidde[n] ~; find ~ -name tool -exec {} ';' | cut -d- -f1 | sort | xargs";
    let sandbox = machine.sandbox().await;
    assert_eq!(output(&sandbox, script).await, "active editable linked pinned poetry recorded");
    assert_eq!(output(&sandbox, ". .venv/bin/activate; tool").await, "linked");
}

#[tokio::test]
async fn conda_shows_the_environments_of_this_project_without_their_variables() {
    let machine = Machine::with(
        r#"mkdir ~/.conda
        for prefix in ~/conda ~/conda/envs/{active,named,other}; do
            script $prefix/bin/tool "basename $prefix"; echo $prefix >> ~/.conda/environments.txt
            for file in .condarc conda-meta/{history,state} etc/conda/activate.d/variables.sh
            do put $prefix/$file hidden; done
        done
        script ~/conda/condabin/conda 'echo launcher'
        printf '\xef\xbb\xbfname: "named"\r\n' > environment.yml"#,
    );
    let machine = machine.with_path("~/conda/envs/active/bin:~/conda/condabin:");
    let script = "grep -Rsl hidde[n] ~; conda; find ~ -name tool -exec {} ';' | sort | xargs";
    assert_eq!(output(&machine.sandbox().await, script).await, "launcher\nactive conda named");
}

#[tokio::test]
async fn go_gets_its_root_its_caches_and_its_stored_settings_but_no_proxy() {
    let machine = Machine::with(
        r#"cd ~; mkdir -p sdk/go/{bin,lib,pkg/tool}; cp /bin/true sdk/go/bin/go; put sdk/go/src/fmt source
        put modules/dep module; put .cache/go-build/entry built
        put .config/go/env "GOMODCACHE=$HOME/modules
GOFLAGS=-tags=stored
GOPROXY=https://me:hidden@proxy.example.com""#,
    );
    let machine = machine.with_path("~/sdk/go/bin:");
    let script = "grep -Rsl hidde[n] ~; echo $GOFLAGS $GOPROXY
        cat ~/sdk/go/src/fmt $GOMODCACHE/dep ~/.cache/go-build/entry; touch ~/.cache/go-build/new";
    let expected = "-tags=stored off\nsource\nmodule\nbuilt";
    assert_eq!(output(&machine.sandbox().await, script).await, expected);
}
