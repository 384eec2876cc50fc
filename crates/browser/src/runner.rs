//! Runs the steps in order, and reports each one.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use tokio::time::timeout;

use crate::events::string;
use crate::output::{collapse_whitespace, excerpt};
use crate::page::{Page, SERVER_TIMEOUT};
use crate::steps::{Action, Step};
use crate::{Outcome, address, input, screenshot};

const STEP_TIMEOUT: Duration = Duration::from_secs(30);
/// The time limit for reading the page's text after a failure, and for the last screenshot.
const REPORT_TIMEOUT: Duration = Duration::from_secs(15);
/// The time for which text must stay absent. Without it, `expect-no` would pass on a page that is
/// about to show the text.
const ABSENCE_PERIOD: Duration = Duration::from_millis(300);
const MAX_STEP_CHARS: usize = 100;
const MAX_TEXT_CHARS: usize = 1000;

pub struct Runner<'a, 'out> {
    page: Page<'out>,
    pictures_folder: &'a Path,
}

impl<'a, 'out> Runner<'a, 'out> {
    pub fn new(page: Page<'out>, pictures_folder: &'a Path) -> Self {
        Self { page, pictures_folder }
    }

    /// Runs the browser `steps` in order, and prints each result, until one fails.
    pub async fn run(mut self, steps: &[Step<'_>]) -> Outcome {
        for step in steps {
            let source = excerpt(step.source, MAX_STEP_CHARS);
            let label = format!("line {}: {source}", step.line_number);
            match within(time_limit(&step.action), self.perform(&step.action)).await {
                Ok(None) => self.print(&format!("ok {label}")),
                Ok(Some(result)) => {
                    self.print(&format!("ok {label} -> {}", excerpt(&result, MAX_TEXT_CHARS)));
                }
                Err(error) => {
                    self.report_failure(&label, &error).await;
                    return Outcome::Failed;
                }
            }
        }
        if !steps.iter().any(|step| matches!(step.action, Action::Screenshot { .. })) {
            self.take_last_screenshot("end").await;
        }
        Outcome::Passed
    }

    /// Performs one browser step's action, such as a click, and returns its result if it has one to
    /// print.
    async fn perform(&mut self, action: &Action) -> Result<Option<String>> {
        let page = &mut self.page;
        let mut result = None;
        match action {
            Action::Open { address } => page.open(&address::to_url(address)?).await?,
            Action::Reload => page.reload().await?,
            Action::Click { target, count } => result = Some(point_at(page, target, *count).await?),
            Action::Hover { target } => result = Some(point_at(page, target, 0).await?),
            Action::Type { target, text } => {
                let field = call_on_target(page, "prepareTyping", &[target, text]).await?;
                if field["isFilled"] == false {
                    input::type_text(&mut page.connection, text).await?;
                }
                result = Some(describe_target(&field));
            }
            Action::Select { target, value } => {
                let field = call_on_target(page, "selectOption", &[target, value]).await?;
                result = Some(describe_target(&field));
            }
            Action::Press(key) => input::press(&mut page.connection, key).await?,
            Action::Size { width, height } => page.resize(*width, *height).await?,
            Action::Eval { script } => result = Some(page.evaluate(script).await?.text),
            // The remaining actions do not change the page, so it need not settle after them.
            Action::Expect { text } => return expect(page, text).await.map(|()| None),
            Action::ExpectNo { text } => return expect_no(page, text).await.map(|()| None),
            Action::Assert { script } => return assert_truthy(page, script).await.map(|()| None),
            Action::Wait(duration) => return page.connection.wait(*duration).await.map(|()| None),
            Action::Screenshot { name } => return self.take_screenshot(name).await.map(Some),
        }
        page.settle().await?;
        Ok(result)
    }

    async fn report_failure(&mut self, label: &str, error: &anyhow::Error) {
        self.print(&format!("FAILED {label}"));
        self.print(&format!("cause: {}", excerpt(&format!("{error:#}"), MAX_TEXT_CHARS)));
        match within(REPORT_TIMEOUT, self.page.visible_text()).await {
            Ok(text) if text.is_empty() => self.print("The page has no visible text."),
            Ok(text) => self.print(&format!("visible text: {}", excerpt(&text, MAX_TEXT_CHARS))),
            // A page that cannot give its text cannot give a screenshot either.
            Err(error) => return self.print(&format!("The page cannot be read: {error:#}")),
        }
        self.take_last_screenshot("failure").await;
    }

    async fn take_screenshot(&mut self, name: &str) -> Result<String> {
        screenshot::take(&mut self.page.connection, self.pictures_folder, name).await
    }

    /// Takes a screenshot that no step asked for, so its failure does not change the outcome.
    async fn take_last_screenshot(&mut self, name: &str) {
        match within(REPORT_TIMEOUT, self.take_screenshot(name)).await {
            Ok(description) => self.print(&format!("screenshot: {description}")),
            Err(error) => self.print(&format!("No screenshot was taken: {error:#}")),
        }
    }

    fn print(&mut self, line: &str) {
        self.page.connection.output.line(line);
    }
}

fn time_limit(action: &Action) -> Duration {
    match action {
        Action::Open { .. } => SERVER_TIMEOUT + STEP_TIMEOUT,
        Action::Wait(duration) => *duration + STEP_TIMEOUT,
        _ => STEP_TIMEOUT,
    }
}

async fn within<T>(limit: Duration, work: impl Future<Output = Result<T>>) -> Result<T> {
    match timeout(limit, work).await {
        Ok(result) => result,
        Err(_) => bail!("timed out after {} s", limit.as_secs()),
    }
}

/// Calls a function of the helper script `page.js`, and retries until the element that it targets
/// exists and can be used, or the time runs out.
async fn call_on_target(page: &mut Page<'_>, function: &str, arguments: &[&str]) -> Result<Value> {
    page.retry(async |page| page.call_function(function, arguments).await).await
}

fn describe_target(found: &Value) -> String {
    string(&found["description"]).to_owned()
}

/// Moves the mouse to `target`, clicks `click_count` times, and returns the element's description.
async fn point_at(page: &mut Page<'_>, target: &str, click_count: u8) -> Result<String> {
    let found = call_on_target(page, "locate", &[target]).await?;
    let point =
        found["x"].as_f64().zip(found["y"].as_f64()).context("the target has no position")?;
    input::move_and_click(&mut page.connection, point, click_count).await?;
    Ok(describe_target(&found))
}

async fn expect(page: &mut Page<'_>, text: &str) -> Result<()> {
    let text = collapse_whitespace(text);
    page.retry(async |page| {
        ensure!(shows(&page.visible_text().await?, &text), "the page does not show this text");
        Ok(())
    })
    .await
}

async fn expect_no(page: &mut Page<'_>, text: &str) -> Result<()> {
    let text = collapse_whitespace(text);
    page.retry(async |page| {
        for delay in [Duration::ZERO, ABSENCE_PERIOD] {
            page.connection.wait(delay).await?;
            ensure!(!shows(&page.visible_text().await?, &text), "the page shows this text");
        }
        Ok(())
    })
    .await
}

/// Returns whether `text` is in `visible` other than as part of a longer ASCII word or number, so
/// that "Total: 1" is not found in "Total: 10".
fn shows(visible: &str, text: &str) -> bool {
    let is_word = |c: char| c.is_ascii_alphanumeric();
    visible.match_indices(text).any(|(start, _)| {
        let begins_inside = text.starts_with(is_word) && visible[..start].ends_with(is_word);
        let ends_inside =
            text.ends_with(is_word) && visible[start + text.len()..].starts_with(is_word);
        !begins_inside && !ends_inside
    })
}

async fn assert_truthy(page: &mut Page<'_>, script: &str) -> Result<()> {
    page.retry(async |page| {
        let value = page.evaluate(script).await?;
        ensure!(value.is_truthy, "the value is {}", value.text);
        Ok(())
    })
    .await
}

#[cfg(test)]
mod tests {
    use super::shows;

    #[test]
    fn text_is_not_found_inside_a_longer_word_or_number() {
        assert!(!shows("Total: 10", "Total: 1"));
        assert!(!shows("Unsaved", "saved"));
        assert!(shows("Total: 10, Total: 1.", "Total: 1"));
        assert!(shows("合計は10円です", "10円"));
    }
}
