//! Turns the argument of `open` into a URL.

use std::net::IpAddr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Context, Result};
use percent_encoding::{AsciiSet, CONTROLS, percent_encode};

/// The characters to percent-encode in a `file://` URL, because they are ordinary in a file name
/// but special in a URL.
const ESCAPED_IN_PATH: &AsciiSet = &CONTROLS.add(b' ').add(b'#').add(b'%').add(b'?').add(b'\\');

/// Returns the URL for `address`, which is a URL, a loopback address without a scheme, or a file
/// with an optional query or fragment.
pub fn to_url(address: &str) -> Result<String> {
    if Path::new(address).exists() {
        return file_url(address);
    }
    if address.contains("://") || address.starts_with("data:") || address.starts_with("about:") {
        return Ok(address.to_owned());
    }
    if is_loopback(address) {
        return Ok(format!("http://{address}"));
    }
    let (path, suffix) = address.split_at(address.find(['?', '#']).unwrap_or(address.len()));
    Ok(file_url(path)? + suffix)
}

fn file_url(path: &str) -> Result<String> {
    let path = Path::new(path).canonicalize().with_context(|| format!("cannot find {path}"))?;
    Ok(format!("file://{}", percent_encode(path.as_os_str().as_bytes(), ESCAPED_IN_PATH)))
}

/// Returns whether the host of `address` is this machine.
///
/// The `url` crate is not used, because it would add its Unicode tables to the binary.
pub fn is_loopback(address: &str) -> bool {
    let rest = address.split_once("://").map_or(address, |(_scheme, rest)| rest);
    let host = match rest.strip_prefix('[') {
        Some(bracketed) => bracketed.split(']').next(),
        None => rest.split([':', '/', '?', '#']).next(),
    };
    let host = host.unwrap_or_default();
    match host.parse::<IpAddr>() {
        Ok(ip) => ip.is_loopback() || ip.is_unspecified(),
        Err(_) => host == "localhost" || host.ends_with(".localhost"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn recognises_loopback_hosts() {
        for address in ["http://localhost:5173/a", "127.0.0.1:80", "http://[::1]:3000"] {
            assert!(is_loopback(address), "{address}");
        }
        for address in ["http://localhost.example/", "file:///localhost", "index.html"] {
            assert!(!is_loopback(address), "{address}");
        }
    }

    #[test]
    fn completes_an_address() {
        assert_eq!(to_url("localhost:5173/a").unwrap(), "http://localhost:5173/a");
        let url = to_url("Cargo.toml#/active").unwrap();
        assert!(url.starts_with("file:///") && url.ends_with("/Cargo.toml#/active"), "{url}");
        assert_eq!(to_url("missing.html").unwrap_err().to_string(), "cannot find missing.html");
    }
}
