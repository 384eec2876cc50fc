//! Masking, and the cuts that follow it. Keys are put together at run time, so that no scanner
//! takes this file for a leak.

use judgectl_evidence::secrets::{Masker, is_secret_file};
use judgectl_evidence::{Masked, masked, plain};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn random(len: usize) -> String {
    "Zq7Kx2Wm9Rb4Tn6Vc3Hd8".chars().cycle().take(len).collect()
}

fn mask(text: &str) -> String {
    Masker::default().mask(text).into()
}

#[test]
fn key_shapes_are_masked() {
    let keys = [
        ["sk-ant-", "api03-", &random(190)].concat(),
        ["sk-", &random(48)].concat(),
        ["ghp_", &random(36)].concat(),
        ["github_pat_", &random(22), "_", &random(59)].concat(),
        ["xoxb-", "1234567890-", &random(24)].concat(),
        ["AKIA", &random(16).to_uppercase()].concat(),
        ["AIza", &random(35)].concat(),
        ["npm_", &random(36)].concat(),
        ["eyJ", &random(20), ".eyJ", &random(30), ".", &random(43)].concat(),
    ];
    for key in keys {
        assert_eq!(mask(&format!("use {key}.")), "use [masked].");
        assert_eq!(mask(&format!(r#""a\n{key}\n""#)), r#""a\n[masked]\n""#);
    }
}

#[test]
fn context_gives_a_secret_away() {
    for template in [
        "postgres://app:§@db:5432/app",
        "redis://:§@cache",
        "curl -H 'Authorization: Bearer §' localhost",
        r#"{"authorization": "Basic §"}"#,
        "export DB_PASSWORD=§ && run",
        "+GITHUB_TOKEN=§",
        "STRIPE_KEY=§",
        "login --password=§",
        r#"{"api_key": "§", "n": 1}"#,
        r#"{\"clientSecret\":\"§\"}"#,
        r#"const API_KEY: &str = "§";"#,
        r#"token := "§""#,
        "os.environ['SECRET'] = '§'",
        "  password: §",
        "GET /v1?access_token=§&page=2",
        "//registry.example/:_authToken=§",
        ".env:3:§",
        "my-app/.env.local-4-§",
        "--- /dev/null\n+++ b/.env\n@@ -0,0 +1 @@\n+§\ndiff --git a/x b/x\n+kept",
        "--- a/my app/.env\t\n+++ b/my app/.env\t\n@@ -1 +1 @@\n-§\n+§",
        "--- \"a/\\346\\227\\245/.env\"\n+++ \"b/\\346\\227\\245/.env\"\n@@ -1 +1 @@\n-§\n+§",
    ] {
        for secret in [random(20), random(2000)] {
            assert_eq!(mask(&template.replace('§', &secret)), template.replace('§', "[masked]"));
        }
    }
    assert_eq!(mask("DB_PASSWORD=swordfish\n.env:FOO=bar"), "DB_PASSWORD=[masked]\n.env:[masked]");
}

#[test]
fn a_password_that_a_person_chose_is_masked_in_settings_commands_and_defaults() {
    let templates = [
        "      POSTGRES_PASSWORD: §\n",
        "  password: § # ours",
        "password = §",
        "+spring.datasource.password=§",
        "java -Ddb.password=§ -jar app.jar",
        "Server=db;Password=§;",
        r#"connect("Pwd=§; Server=db")"#,
        "AccountName=shop;AccountKey=§;EndpointSuffix=core",
        "mysql -u root -p§ shop",
        "mysqldump \\\n  -p'§' shop",
        "sshpass -p § ssh host",
        "docker login -u me -p §",
        "redis-cli -a § ping",
        "curl -s -u admin:§ localhost",
        "curl --user 'admin:§' localhost",
        "os.getenv('API_KEY', '§')",
        r#"env("DB_PASSWORD", default="§")"#,
        "process.env.API_KEY || '§'",
        r#"os.environ.get("API_KEY") or "§""#,
        "ENV API_KEY §",
        "${DB_PASSWORD:-§}",
        "<password>§</password>",
        "- name: DB_PASSWORD\n  value: §",
    ];
    let mut wrong = Vec::new();
    for secret in ["correcthorsebattery", "MyS3cret_Pw", "Tr0ub4dor7xq", &(random(86) + "==")] {
        let masked =
            templates.map(|it| (mask(&it.replace('§', secret)), it.replace('§', "[masked]")));
        wrong.extend(masked.into_iter().filter(|(masked, right)| masked != right));
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
    assert_eq!(mask("login --password Tr0ub4dor7xq"), "login --password [masked]");
}

#[test]
fn plain_settings_in_a_secret_file_stay() {
    let values = "claude-sonnet-4-5 claude-3-5-haiku-20241022 gpt-4o-mini America/Los_Angeles \
                  Qwen/Qwen2.5-Coder-7B-Instruct shop_development noreply@example.com en_US.UTF-8";
    let file: String = values.split(' ').map(|value| format!("SETTING={value}\n")).collect();
    let secrets = "A=7GH2-K9X4-P3M8\nB=Pelican99\nC=app:walrus@db\nJWT_SECRET_V2=blue-walrus-tango";
    let masker = Masker::new([], [file, secrets.into()]);
    assert_eq!(masker.mask(values), values);
    let masked = masker.mask("7GH2-K9X4-P3M8 Pelican99 app:walrus@db blue-walrus-tango");
    assert_eq!(masked, "[masked] [masked] [masked] [masked]");
}

#[test]
fn each_secret_has_its_own_mark_which_depends_on_the_key() {
    let mask = |key, text| Masker::default().with_key(move || Some(vec![key; 32])).mask(text);
    let text = "A_PASSWORD=swordfish B_PASSWORD=marlinfin C_PASSWORD=swordfish";
    let masked = mask(1, text);
    let marks: Vec<_> = masked.split(['=', ' ']).skip(1).step_by(2).collect();
    assert!(marks[0].starts_with("[masked#") && marks[0] != marks[1] && marks[0] == marks[2]);
    assert_ne!(mask(2, text), masked);
    assert_eq!(Masker::default().mask(&masked), masked);
}

#[test]
fn code_and_prose_are_untouched() {
    for text in [
        "commit 3f786850e387550fdab836ed7e6dc881de23001b",
        "id: 123e4567-e89b-12d3-a456-426614174000",
        "task-3f786850e387550fdab836ed7e6dc881de23001b",
        "let token = next_token();",
        "password: String,",
        "password: Argon2Hash",
        "const SIGNING_KEY: X509KeyUsageFlags = 2;",
        "max_tokens = 100000",
        "MAX_TOKENS=100000",
        "self.token = other.oauth2_token",
        "let secret = base64::decode(input)?;",
        "connect(password=password, api_key=key2)",
        "SECRET_KEY=settings.SECRET_KEY",
        r#"API_KEY = os.environ["API_KEY"]"#,
        r#"api_key: "OPENAI_API_KEY""#,
        r#"token = "identifier""#,
        r#"CACHE_KEY = "user_settings_v2""#,
        r#""password": "Enter your password""#,
        "if token == expected1 {",
        "Token::Utf8String => 1,",
        "GITHUB_TOKEN=${{ secrets.GITHUB_TOKEN }}",
        "Authorization: Bearer $TOKEN",
        "Send Authorization: Bearer tokens with each call.",
        "postgres://app:${PASSWORD}@db http://localhost:3000/@me git@example.com:a/b",
        "npm_config_registry_with_a_very_long_name sk-learn-compatible-estimators",
        ".env: No such file or directory",
        ".env.example:3:FOO=bar",
        "pem.starts_with(\"-----BEGIN PRIVATE KEY-----\") && IsValid(pem)\n    return Ok(key);",
        "パスワード: 八文字以上にしてください。",
    ] {
        assert_eq!(mask(text), text);
    }
}

#[test]
fn code_around_a_secrets_name_is_untouched() {
    let mangled = [
        r#"pw = getpass("Password: ").strip()"#,
        "pw = input('Password:').encode()",
        r#"let key = line.strip_prefix("API_KEY=").unwrap();"#,
        r#"args.push("--password=" + options.value);"#,
        r#"url := base+"?access_token="+session.Value"#,
        "signing_key: Ed25519SigningKey,",
        "    private_key: Ed25519PrivateKey",
        "secretAccessKey: config.s3SecretAccessKey,",
        "const token = session.oauth2AccessToken;",
        "token: UsernamePasswordAuthenticationToken",
        r#"RESET_PASSWORD = "reset-password""#,
        "accessToken: 'access-token',",
        "    password = hashed_password",
        "    password = candidate",
        "    API_KEY: SecretStr",
        "mysql -u root -p shop",
        "mkdir -p mysql && cp -pr mysql backup",
        "curl -u admin:$PASSWORD localhost",
        "Pass --password followed by yours",
        "os.getenv('API_KEY', '')",
        "require('API_KEY', 'DB_HOST')",
        "form.get('password', 'confirmation')",
        "${DB_PASSWORD:?missing}",
        "PWD=/srv/app",
        "@@ -1,2 +1,2 @@\n--- settings come from .env\n+local port = 80\n return port",
    ]
    .map(|text| (text, mask(text)));
    let mangled: Vec<_> = mangled.iter().filter(|(text, masked)| text != masked).collect();
    assert!(mangled.is_empty(), "{mangled:#?}");
}

#[test]
fn a_literal_may_look_like_code() {
    for template in [
        r#"login("app", password="+§")"#,
        r#"{"note": "it's", "password": ")§"}"#,
        r#"sh -c "DB_PASSWORD="§"""#,
        "password: §Key",
        "api_key: my§Key",
    ] {
        assert!(!mask(&template.replace('§', &random(20))).contains(&random(6)), "{template}");
    }
}

#[test]
fn a_private_key_is_masked_however_it_is_shown() {
    let [begin, end] = ["BEGIN", "END"].map(|word| format!("-----{word} RSA PRIVATE KEY-----"));
    let (full, last) = (random(30) + "/+" + &random(32), random(10) + "==");
    let key = [&*begin, "Proc-Type: 4,ENCRYPTED", "", &full, &full, &last, &end];
    let joints =
        ["\n", "\r\n", "\n+", "\n    12→", "\nkeys/a.txt:7:", "\\n", "\\\\n", "\\n\" +\n\""];
    for lines in [&key[..], &key[..6], &key[3..]] {
        for joint in joints {
            let text = format!("before it{joint}{}{joint}and after it", lines.join(joint));
            let masked = mask(&text);
            assert!(!masked.contains(&random(6)), "{masked}");
            assert!(
                masked.starts_with("before it") && masked.ends_with("and after it"),
                "{masked}"
            );
            assert_eq!(masked.lines().count(), text.lines().count());
        }
    }
}

#[test]
fn known_values_are_masked_anywhere_unless_ordinary() {
    let environment = [
        ("DEPLOY_TOKEN", "walrus-tango"),
        ("DATABASE_URL", "postgres://app:Pelican99@db/app"),
        ("USE_TOKEN", "true"),
        ("EDITOR", "some-long-editor-name"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/etc/keys/account.json"),
    ];
    let files = [
        "PORT=3000\nHOST=localhost\nMODE=production\nDATA=./var/data\nREGION=us-east-1\n\
         URL=http://localhost:3000\nexport SALT=\"Otter 4 Lunch\" # note\n# OLD_TOKEN=heron-foxtrot",
        "machine example.com login me password Badger77",
    ];
    let environment = environment.map(|(name, value)| (name.into(), value.into()));
    let masker = Masker::new(environment, files.map(String::from));
    for secret in ["walrus-tango", "Pelican99", "Otter 4 Lunch", "heron-foxtrot", "Badger77"] {
        assert_eq!(masker.mask(&format!("x{secret}y")), "x[masked]y");
    }
    let ordinary = "true 3000 localhost production ./var/data us-east-1 http://localhost:3000 \
                    some-long-editor-name /etc/keys/account.json";
    assert_eq!(masker.mask(ordinary), ordinary);
}

#[test]
fn a_certificate_is_no_secret_but_what_stands_beside_it_is() {
    let [public, private] = ["Pub", "Priv"].map(|start| format!("{start}{}", random(60)));
    let file = format!(
        "-----BEGIN CERTIFICATE-----\r\n{public}\r\n-----END CERTIFICATE-----\r\n{private}\r\n\
         CA=\"-----BEGIN CERTIFICATE-----\n{public}\nDB_PASSWORD=Pelican99\n"
    );
    let masked = Masker::new([], [file]).mask(&format!("{public} {private} Pelican99"));
    assert_eq!(masked, format!("{public} [masked] [masked]").as_str());
}

#[test]
fn secret_files_are_known_by_name() {
    for path in
        r".env .env_old a.tfstate a/.env.local prod.env C:\app\.ENV id_rsa tls.key .aws/credentials"
            .split(' ')
    {
        assert!(is_secret_file(path), "{path}");
    }
    for path in
        ".env.example .env_example .env.a.sample id_rsa.pub env.rs credentials.rs .env/bin/pip"
            .split(' ')
    {
        assert!(!is_secret_file(path), "{path}");
    }
}

#[test]
fn an_excerpt_keeps_both_ends_and_the_failures_between() {
    let noise = "test parser::handles_error ... ok\n".repeat(500);
    for failure in [
        "thread 'a' panicked at src/lib.rs:3:5:\nthe total is off\n",
        "error[E0308]: mismatched types\n --> src/lib.rs:3:5\n",
        "E       assert 1 == 2\n",
        "  ● sum › adds\n",
        "--- FAIL: TestSum (0.00s)\n    sum_test.go:9: got 3\n",
    ] {
        let text = format!("first\n{noise}{failure}{noise}last\n");
        let short = Masker::default().mask(&text).excerpt(1000);
        assert!(
            short.starts_with("first\n") && short.contains(failure) && short.ends_with("last\n")
        );
        let gap = |line: &str| line.strip_prefix("[… ")?.split(' ').next()?.parse().ok();
        let bytes: usize = short.lines().map(|line| gap(line).unwrap_or(line.len() + 1)).sum();
        assert_eq!(bytes, text.len(), "the gaps account for all that is missing");
    }
}

#[test]
fn a_clip_ends_between_characters() {
    assert_eq!(Masked::from("あいうえお").clip(10), "あい…");
    assert_eq!(Masked::from("あいうえお").clip(15), "あいうえお");
}

#[test]
fn a_clip_can_count_characters_or_columns() {
    let text = Masked::from("あいうえお");
    assert_eq!([text.clip_chars(4), text.clip_chars(5)], ["あいうえ…", "あいうえお"]);
    assert_eq!([text.clip_columns(6), text.clip_columns(10)], ["あい…", "あいうえお"]);
}

#[test]
fn a_colour_code_does_not_disguise_a_secret() {
    assert_eq!(mask(&format!("ghp_\x1b[1m{}\x1b[m", random(36))), "[masked]");
}

#[test]
fn braces_in_a_piece_are_only_text() {
    assert_eq!(masked!("{} of {}.", Masked::from("{}"), 2_usize), "{} of 2.");
}

#[test]
fn plain_strips_only_what_a_terminal_would_act_on() {
    assert_eq!(plain("\x1b[1;31mred\x1b(B\x1b[m\r\na\rb\0\u{202e}\t👩‍💻 é"), "red\na\nb\t👩‍💻 é");
    assert_eq!(plain("\x1b]8;;file:///a\x1b\\link\x1b]8;;\x07"), "link");
    assert_eq!(plain("\x1b]never closed\nFAILED"), "never closed\nFAILED");
}

/// Pieces that the scanners react to, in any order.
fn tricky_text() -> impl Strategy<Value = String> {
    #[rustfmt::skip]
    const PIECES: &[&str] = &[
        "\n", "\r", "\\n", "\\", " ", "\"", "'", "=", ":", "://", "@", "[masked]", "[masked#0a1b2c]", "mysql -p", "curl -u ", "ENV ", "TOKEN", "password",
        "Authorization: Bearer ", "ghp_", "sk-", ".env:1:", "+++ .env\n+", "-----BEGIN ", "-----END ",
        "PRIVATE KEY-----", "error: ", "FAIL", "\x1b[", "\x1b]", "あ",
    ];
    let piece = prop_oneof![
        6 => prop::sample::select(PIECES).prop_map(String::from),
        1 => (1..70_usize).prop_map(random),
        1 => any::<char>().prop_map(String::from),
    ];
    prop::collection::vec(piece, 0..120).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_cut_passes_its_limit(text in tricky_text(), limit in 0..600_usize) {
        let text = Masker::default().mask(&text);
        prop_assert!(text.excerpt(limit).len() <= limit);
        prop_assert!(text.clip(limit).len() <= limit);
    }

    #[test]
    fn masking_is_idempotent_and_keeps_the_lines(text in tricky_text()) {
        let masked = mask(&text);
        prop_assert_eq!(masked.matches('\n').count(), plain(&text).matches('\n').count());
        prop_assert_eq!(mask(&masked), masked);
    }

    #[test]
    fn plain_leaves_no_control_character(text in tricky_text()) {
        prop_assert!(!plain(&text).contains(|c: char| c.is_control() && c != '\n' && c != '\t'));
    }
}
