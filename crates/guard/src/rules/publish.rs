//! Detects commands that publish or deploy.

use super::is_dry_run;
use crate::call::Call;

/// The commands that publish, deploy or delete something remote, as rules for [`Call::matches`].
const PUBLISH_COMMANDS: &[&str] = &[
    // Packages
    "cargo publish|yank",
    "cargo release --execute",
    "npm|pnpm|yarn|bun publish|unpublish|deprecate",
    "yarn npm publish",
    "lerna|changeset|deno|jsr|vsce|ovsx|poetry|uv|hatch|flit|pdm|maturin publish",
    "goreleaser release",
    "semantic-release|release-it|gh-pages",
    "twine upload",
    "gem push|yank",
    "dotnet nuget push",
    "nuget push",
    "sbt ... publish|publishSigned",
    "dart|flutter pub publish",
    "mix hex.publish",
    "pod trunk push",
    "mvn|mvnw ... deploy|release:perform",
    "gradle|gradlew ... publish|*:publish|publishPlugins|publishToSonatype|publishToMavenCentral",
    // Images and releases
    "docker|podman|buildah|nerdctl|docker-compose|helm push",
    "docker|podman image|manifest|compose push",
    "docker build|buildx --push",
    "gh release create|upload|edit|delete|delete-asset",
    "gh repo|issue|gist|secret delete",
    "gh repo edit --visibility",
    "gh repo create --public",
    "gh pr merge --admin",
    // Infrastructure
    "terraform|tofu|terragrunt apply|destroy",
    "terraform|tofu|terragrunt state rm|push",
    "pulumi up|destroy",
    "kubectl|oc apply|create|delete|replace|patch|scale|drain",
    "kubectl|oc rollout restart|undo",
    "kubectl|oc set image",
    "helm install|upgrade|uninstall|delete|rollback",
    "cdk|sam|serverless|sls|sst deploy|destroy|remove|delete",
    "aws cloudformation deploy|create-stack|update-stack",
    "aws ... delete-*|terminate-*",
    "aws lambda update-function-code",
    "aws s3 rb|rm",
    "aws s3 sync --delete",
    "gcloud app|run|functions deploy",
    "gcloud|az ... delete",
    "gcloud storage rm",
    "gsutil rm|rb",
    "az webapp deploy|up",
    "docker stack deploy",
    // Hosting
    "vercel deploy|promote|rollback|remove|rm|.",
    "fly|flyctl deploy|launch|destroy",
    "fly|flyctl apps destroy",
    "netlify|firebase|wrangler|kamal|eb deploy|publish",
    "wrangler pages deploy",
    "railway up",
    "heroku apps:destroy|container:release",
    "cap ... deploy",
    "eas submit|update",
    "mkdocs gh-deploy",
    // A project's own scripts, by their names. `make release` mostly just builds.
    "npm|pnpm|yarn|bun run|run-script deploy|deploy:*|publish|publish:*|release",
    "pnpm|yarn|bun deploy|deploy:*|release",
    "yarn workspace ... deploy|deploy:*|publish|publish:*|release",
    "make|just|task|rake ... deploy|deploy-prod*|deploy-staging|deploy:*|publish",
    "deploy|deploy.sh|publish.sh",
];

const AWS_OPTIONS_WITH_VALUE: &str =
    "--acl --cache-control --content-type --exclude --include --profile --region";

pub fn publishes(call: &Call) -> bool {
    // With no subcommand, `vercel` deploys.
    let is_bare_vercel = call.is("vercel")
        && call.args.operands("-t --token -S --scope").is_empty()
        && !call.args.has("-v --version");
    let deletes_on_github = call.matches("gh api")
        && call
            .args
            .value("-X --method")
            .is_some_and(|method| method.eq_ignore_ascii_case("DELETE"));
    let uploads = call.matches("aws s3 cp|mv|sync")
        && call
            .args
            .operands(AWS_OPTIONS_WITH_VALUE)
            .last()
            .is_some_and(|target| target.starts_with("s3://"));
    let changes_nothing = || {
        is_dry_run(call)
            || call.args.iter().any(|arg| arg == "-h" || arg == "-help")
            || call.is("cargo make just task rake") && call.args.has("-n")
            || call.is("goreleaser") && call.args.has("--snapshot")
    };
    let is_listed = PUBLISH_COMMANDS.iter().any(|rule| call.matches(rule));
    (is_listed || is_bare_vercel || deletes_on_github || uploads) && !changes_nothing()
}
