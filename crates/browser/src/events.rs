//! Describes the DevTools events that a judge needs to see.

use serde_json::Value;

/// Returns the message to print for a DevTools event, or `None` if the event is of no interest.
pub fn describe(method: &str, params: &Value) -> Option<String> {
    match method {
        "Runtime.consoleAPICalled" => {
            let level = match string(&params["type"]) {
                "error" | "assert" => "error",
                "warning" => "warning",
                _ => return None,
            };
            Some(format!("console {level}: {}", format_arguments(params["args"].as_array()?)))
        }
        "Runtime.exceptionThrown" => {
            Some(format!("uncaught exception: {}", describe_exception(&params["exceptionDetails"])))
        }
        "Log.entryAdded" => describe_log_entry(&params["entry"]),
        "Page.javascriptDialogOpening" => Some(format!(
            "{} dialog accepted: {}",
            string(&params["type"]),
            string(&params["message"])
        )),
        "Page.windowOpen" => {
            Some(format!("new tab, which the steps do not follow: {}", string(&params["url"])))
        }
        _ => None,
    }
}

/// Returns a JavaScript exception's message, with the first frame of its stack.
pub fn describe_exception(details: &Value) -> String {
    let text = match details.get("exception") {
        Some(exception) => describe_object(exception),
        None => string(&details["text"]).to_owned(),
    };
    let parts: Vec<_> = text.split("\n    at ").take(2).collect();
    parts.join(" at ")
}

/// Returns the content of a JSON string, or an empty string for any other value.
pub fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Describes a message from the browser itself, such as a failed request or a blocked script.
fn describe_log_entry(entry: &Value) -> Option<String> {
    let level = string(&entry["level"]);
    let url = string(&entry["url"]);
    let text = string(&entry["text"]);
    if !matches!(level, "error" | "warning") || url.contains("/favicon.") {
        return None;
    }
    Some(match text.strip_prefix("Failed to load resource: ") {
        Some(cause) => format!("request failed: {url}: {cause}"),
        None => format!("console {level}: {text}"),
    })
}

/// Joins the arguments of a console call. React's warnings need their `%s` filled in.
fn format_arguments(arguments: &[Value]) -> String {
    let mut arguments = arguments.iter().map(describe_object);
    let template = arguments.next().unwrap_or_default();
    let mut pieces = template.split('%');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let is_placeholder = piece.starts_with(['s', 'd', 'i', 'f', 'o', 'O', 'c']);
        match is_placeholder.then(|| arguments.next()).flatten() {
            // The argument for `%c` is a style.
            Some(_) if piece.starts_with('c') => text += &piece[1..],
            Some(argument) => text += &format!("{argument}{}", &piece[1..]),
            None => text += &format!("%{piece}"),
        }
    }
    arguments.fold(text, |text, argument| format!("{text} {argument}"))
}

/// Formats a JavaScript value, given as a DevTools `Runtime.RemoteObject`, as text.
fn describe_object(object: &Value) -> String {
    if let Some(value) = object.get("value") {
        return value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    }
    match object["preview"]["properties"].as_array() {
        Some(properties) if object["subtype"] != "error" => {
            let describe = |property: &Value| {
                format!("{}: {}", string(&property["name"]), string(&property["value"]))
            };
            format!("{{{}}}", properties.iter().map(describe).collect::<Vec<_>>().join(", "))
        }
        _ => object["description"].as_str().unwrap_or("undefined").to_owned(),
    }
}
