//! The report and the workbench, in a browser.

use std::process::Command;

use serde_json::{Value, json};

use crate::browser::{Browser, exchange, labelled};
use crate::operations::imported_tree;
use crate::project::{Project, SELFTEST, assert_has, assert_has_code};
use crate::server::Server;

const MARKUP: &str = "</script><script>document.title = 'ran'</script><img src=x onerror=alert(1)>";
const FIND_KEY: &str = "<RedBlackTree as IntSet>::find_key";

#[test]
fn the_report_leads_with_what_fails_counts_each_line_and_keeps_a_value_as_text() {
    let project = Project::annotated(&format!(
        "pub mod text {{
    pub fn echo(words: &str) -> String {{
        words.to_owned()
    }}
}}
pub fn thrice(words: &str) -> usize {{
    let mut total = 0;
    for _ in 0..3 {{
        total += text::echo(words).len();
    }}
    if total == 0 {{
        total = never();
    }}
    total
}}
pub fn never() -> usize {{
    1
}}

#[test]
fn calls() {{ thrice({MARKUP:?}); }}
"
    ));
    project.selftest("generate", 0);
    project.selftest("run --as 1.0.0", 0);
    project.replace("src/lib.rs", "words.to_owned()", "words.repeat(2)");
    project.selftest("run --as 1.1.0", 1);

    let browser = open_report(&project);
    assert_eq!(
        browser.evaluate("document.querySelector('h2').innerText"),
        "Failing or stale"
    );
    [
        MARKUP,
        "Suspects of the last run",
        "No test calls these services",
    ]
    .iter()
    .for_each(|text| browser.expect(text));
    assert_eq!(
        browser.evaluate("[document.title, document.images.length]"),
        json!(["small: test report", 0])
    );
    browser.press("Services");
    browser.click("//a[.='thrice']");
    browser.expect("Coverage");
    let counts = browser
        .evaluate("[...document.querySelectorAll('.count')].map(count => count.innerText).join()");
    assert_eq!(counts, "1,1,4,3,,1,0,,1,");
    let calls = browser.evaluate("[...document.querySelectorAll('.picture .link')].map(link => link.classList[1] + ' ' + link.lastChild.textContent)");
    assert_has(&calls.to_string(), "covered echo");
    assert_has(&calls.to_string(), "possible never");
    browser.press("History");
    browser.expect("From 1.0.0 to 1.1.0");
    browser.assert_no_errors();
}

/// Writes the project's report, and opens it.
pub fn open_report(project: &Project) -> Browser {
    project.selftest("report --output report.html", 0);
    let browser = Browser::start();
    browser.open(&format!(
        "file://{}",
        project.path().join("report.html").display()
    ));
    browser
}

/// The server, and the address of its page.
pub fn serve(project: &Project) -> (Server, String) {
    let mut command = Command::new(SELFTEST);
    command
        .args(["selftest", "serve", "--message-format=json"])
        .current_dir(project.path())
        .envs(project.env.clone());
    let mut server = Server::start(&mut command);
    let url = serde_json::from_str::<Value>(&server.address).unwrap()["url"]
        .as_str()
        .unwrap()
        .to_owned();
    server.address = url.split('/').nth(2).unwrap().to_owned();
    (server, url)
}

fn assert_only_its_own_page_is_answered(address: &str, token: &str) {
    assert!(address.starts_with("127.0.0.1:"));
    let (own, bearer) = (
        format!("Host: {address}"),
        format!("Authorization: Bearer {token}"),
    );
    for (request, headers, status) in [
        (format!("GET /?token={token}"), own.clone(), 200),
        ("GET /".to_owned(), own.clone(), 401),
        (
            format!("GET /?token={token}"),
            own.replace("127.0.0.1", "example.com"),
            403,
        ),
        ("POST /api".to_owned(), format!("{own}\r\n{bearer}"), 200),
        (format!("POST /api?token={token}"), own.clone(), 401),
        ("POST /api".to_owned(), format!("{own}\r\n{bearer}0"), 401),
        (
            "POST /api".to_owned(),
            format!("{own}\r\n{bearer}\r\nOrigin: http://example.com"),
            403,
        ),
    ] {
        assert_eq!(
            exchange(address, &format!("{request} HTTP/1.1\r\n{headers}"), "").0,
            status,
            "{request} {headers}"
        );
    }
}

#[test]
fn the_workbench_wires_runs_solves_accepts_and_loses_no_edit() {
    let tree = imported_tree();
    let (server, url) = serve(&tree);
    assert_only_its_own_page_is_answered(&server.address, url.rsplit('=').next().unwrap());
    let browser = Browser::start();
    browser.open(&url);

    browser.press("New operation");
    browser.fill("Name", "wired");
    browser.press("Dataflow");
    [FIND_KEY, "IntList::new", "RedBlackTree::new"]
        .iter()
        .for_each(|call| browser.add_call(call));
    browser.fill("text of IntList::new", "3 4");
    browser.fill(&format!("key of {FIND_KEY}"), "4");
    browser.fill(&format!("Expected result of {FIND_KEY}"), "true");
    browser.drag("Result int_list", "Input keys of RedBlackTree::new");
    browser.click(&labelled("Result red_black_tree"));
    browser.click(&labelled(&format!("Input self of {FIND_KEY}")));
    browser.press("Save and run");
    browser.expect("PASS red_black_tree::wired");
    assert_has_code(
        &tree.suite(),
        r#"let int_list = IntList::new("3 4").unwrap(); let red_black_tree = RedBlackTree::new(&int_list); assert!(red_black_tree.find_key(4));"#,
    );
    browser.press("Step through");
    browser.expect("IntList([3, 4])");
    browser.press("Next");
    browser.expect("Node { key: 3");

    browser.press("New operation");
    browser.fill("Name", "in a form");
    browser.press("Form");
    browser.choose("Predecessor", "wired");
    browser.press("Follow");
    browser.add_call(FIND_KEY);
    browser.fill(&format!("key of {FIND_KEY}"), "three");
    browser.choose(&format!("Check of {FIND_KEY}"), "must be");
    browser.fill(&format!("Expected result of {FIND_KEY}"), "true");
    browser.press("Save and run");
    browser.expect("`three` is no `i32`");
    browser.fill(&format!("key of {FIND_KEY}"), "3");
    browser.press("Save and run");
    browser.expect("PASS red_black_tree::in_a_form");

    // Someone corrects it while it is open in the editor, and both changes are kept.
    browser.press("Edit");
    browser.fill("Group", "mine");
    tree.selftest("review --correct in_a_form false", 0);
    browser.press("Save");
    browser.expect("has changed in the suite since you began to edit it");
    assert_eq!(browser.value_of("Group"), "mine");
    assert_eq!(
        browser.value_of(&format!("Expected result of {FIND_KEY}")),
        "false"
    );
    browser.press("Save");
    browser.expect("› mine");
    assert_has_code(&tree.suite(), "assert!(!red_black_tree.find_key(3));");

    browser.press("Services");
    browser.click("//a[.='most_levels']");
    browser.fill("Path", "TTTF");
    browser.press("Solve");
    browser.expect("keys / 2 / 2 / 2 == 0");
    browser.press("Make an operation");
    browser.press("Save");
    browser.press("Accept");
    browser.expect("Accepted most levels of");
    assert_has(&tree.suite(), "), 6);\n}");
    assert_has(
        &tree.read("selftest/red_black_tree.json"),
        r#""standing":"weak_accept""#,
    );

    tree.replace("src/tree.rs", "return true;", "return false;");
    browser.press("Tests");
    browser.click(&labelled("Select wired"));
    browser.press("Run 1 selected");
    browser.expect("FAIL red_black_tree::wired");

    browser.press("Select none");
    browser.press("Compare implementations");
    browser.expect("at fault");
    browser.press("History");
    let names =
        browser.evaluate("[...document.querySelectorAll('h2')].map(it => it.innerText).sort()");
    assert_eq!(names, json!(["C", "Rust", "sorted list"]));
    assert_has(&browser.text_of("//section[h2='Rust']"), "wired");
    assert!(!browser.text_of("//section[h2='C']").contains("wired"));
    browser.assert_no_errors();
}
