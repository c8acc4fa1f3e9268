//! The one HTML page of the report and the workbench. Its scripts build it from `data`, and never from markup.

pub mod data;

use base64::Engine;
use regex::Regex;

const STYLE: &str = include_str!("page.css");
/// They become one module, so no two may declare the same name.
const SCRIPTS: [&str; 20] = [
    include_str!("scripts/dom.js"),
    include_str!("scripts/patch.js"),
    include_str!("scripts/state.js"),
    include_str!("scripts/server.js"),
    include_str!("scripts/widgets.js"),
    include_str!("scripts/graph.js"),
    include_str!("scripts/attention.js"),
    include_str!("scripts/decisions.js"),
    include_str!("scripts/test.js"),
    include_str!("scripts/tests.js"),
    include_str!("scripts/paths.js"),
    include_str!("scripts/services.js"),
    include_str!("scripts/source.js"),
    include_str!("scripts/history.js"),
    include_str!("scripts/operation.js"),
    include_str!("scripts/draft.js"),
    include_str!("scripts/form.js"),
    include_str!("scripts/dataflow.js"),
    include_str!("scripts/editor.js"),
    include_str!("scripts/main.js"),
];

/// With no data, it is the workbench, which asks its server. `nonce` must be new for each page.
pub fn html(data: Option<&data::Data>, nonce: &str) -> String {
    let imports = Regex::new(r"(?ms)^import .*?;$").expect("the pattern is valid");
    let script = imports.replace_all(&SCRIPTS.concat(), "").into_owned();
    // JSON has this sign only inside texts, and without it nothing can end the element early.
    let json = serde_json::to_string(&data)
        .expect("it is plain data")
        .replace('<', "\\u003c");
    let server = if data.is_some() { "'none'" } else { "'self'" };
    format!(
        r#"<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; img-src data:; connect-src {server}; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<link rel="icon" href="data:,">
<title>cargo selftest</title>
<style nonce="{nonce}">
{STYLE}</style>
</head>
<body>
<noscript>This page needs JavaScript. It loads nothing from elsewhere.</noscript>
<script type="application/json" id="data">{json}</script>
<script type="module" nonce="{nonce}">
{script}</script>
</body>
</html>
"#
    )
}

/// As an image, a picture can run no script and share no style with the page.
pub fn image(svg: &[u8]) -> String {
    format!(
        "data:image/svg+xml;base64,{}",
        base64::engine::general_purpose::STANDARD.encode(svg)
    )
}
