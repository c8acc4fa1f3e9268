//! Headless Chromium, through WebDriver.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Command;

use serde_json::{Value, json};

use crate::server::{Server, free_ports, wait_until};

const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";
const SELECT_ALL: &str = "\u{e009}a\u{e000}";
const BACKSPACE: &str = "\u{e003}";

pub struct Browser {
    driver: Server,
    session: String,
}

/// `head` is the request without its length and its last line. Returns the status and the body.
pub fn exchange(address: &str, head: &str, body: &str) -> (u16, String) {
    let mut socket = TcpStream::connect(address).unwrap();
    write!(
        socket,
        "{head}\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    )
    .unwrap();
    let mut reader = BufReader::new(socket);
    let lines: Vec<String> = (&mut reader)
        .lines()
        .map(|line| line.unwrap().to_lowercase())
        .take_while(|line| !line.is_empty())
        .collect();
    let length = lines
        .iter()
        .find_map(|line| line.strip_prefix("content-length:"))
        .unwrap();
    let answer = std::io::read_to_string(reader.take(length.trim().parse().unwrap())).unwrap();
    (lines[0].split(' ').nth(1).unwrap().parse().unwrap(), answer)
}

pub fn labelled(label: &str) -> String {
    format!("//*[@aria-label='{label}']")
}

impl Browser {
    pub fn start() -> Browser {
        let [port] = free_ports();
        let driver = Server::start_on(
            Command::new("chromedriver").arg(format!("--port={port}")),
            port,
        );
        let mut browser = Browser {
            driver,
            session: String::new(),
        };
        let mut args = vec![
            "--headless",
            "--disable-gpu",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-dev-shm-usage",
            "--window-size=1200,1400",
        ];
        // SAFETY: it has no preconditions.
        args.extend((unsafe { libc::geteuid() } == 0).then_some("--no-sandbox"));
        let wanted = json!({ "goog:chromeOptions": { "args": args }, "goog:loggingPrefs": { "browser": "SEVERE" }, "timeouts": { "implicit": 20_000 } });
        let session = browser.post("", json!({ "capabilities": { "alwaysMatch": wanted } }));
        browser.session = format!("/{}", session["sessionId"].as_str().unwrap());
        browser
    }

    fn request(&self, method: &str, path: &str, body: &str) -> (u16, String) {
        let address = &self.driver.address;
        exchange(
            address,
            &format!(
                "{method} /session{}{path} HTTP/1.1\r\nHost: {address}",
                self.session
            ),
            body,
        )
    }

    #[track_caller]
    fn post(&self, path: &str, body: Value) -> Value {
        let (status, answer) = self.request("POST", path, &body.to_string());
        assert_eq!(status, 200, "{body}: {answer}");
        serde_json::from_str::<Value>(&answer).unwrap()["value"].take()
    }

    pub fn open(&self, url: &str) {
        self.post("/url", json!({ "url": url }));
        self.find("//nav");
    }

    pub fn evaluate(&self, expression: &str) -> Value {
        self.post(
            "/execute/sync",
            json!({ "script": format!("return {expression}"), "args": [] }),
        )
    }

    /// Waits for it, and for the page to be done with what it was asked.
    #[track_caller]
    fn find(&self, xpath: &str) -> Value {
        wait_until(|| self.evaluate("document.body.ariaBusy") != "true");
        let wanted = json!({ "using": "xpath", "value": xpath });
        let (status, answer) = self.request("POST", "/element", &wanted.to_string());
        let shown = || self.evaluate("document.body.innerText");
        assert_eq!(status, 200, "{xpath} is not in {}", shown());
        serde_json::from_str::<Value>(&answer).unwrap()["value"].take()
    }

    #[track_caller]
    fn act_on(&self, xpath: &str, action: &str, body: Value) {
        self.post(
            &format!(
                "/element/{}/{action}",
                self.find(xpath)[ELEMENT].as_str().unwrap()
            ),
            body,
        );
    }

    #[track_caller]
    pub fn click(&self, xpath: &str) {
        // The message at the foot of the window may cover it.
        self.show(xpath);
        self.act_on(xpath, "click", json!({}));
    }

    /// A button or a link.
    #[track_caller]
    pub fn press(&self, text: &str) {
        self.click(&format!("//*[self::button or self::a][text()='{text}']"));
    }

    /// Types it over what the field has.
    #[track_caller]
    pub fn fill(&self, label: &str, text: &str) {
        let keys = format!("{SELECT_ALL}{BACKSPACE}{text}");
        self.act_on(&labelled(label), "value", json!({ "text": keys }));
    }

    #[track_caller]
    pub fn add_call(&self, call: &str) {
        self.choose("Add a call", call);
        self.press("Add");
    }

    /// Presses the browser's own `back`, `forward` or `refresh`.
    pub fn go(&self, button: &str) {
        self.post(&format!("/{button}"), json!({}));
        self.find("//nav");
    }

    /// Gives the page's question the answer `accept` or `dismiss`.
    #[track_caller]
    pub fn answer(&self, answer: &str) {
        self.post(&format!("/alert/{answer}"), json!({}));
    }

    /// `expression` is about the element `it`.
    #[track_caller]
    fn read(&self, xpath: &str, expression: &str) -> Value {
        let script = format!("const [it] = arguments; return {expression}");
        self.post(
            "/execute/sync",
            json!({ "script": script, "args": [self.find(xpath)] }),
        )
    }

    #[track_caller]
    pub fn text_of(&self, xpath: &str) -> String {
        self.read(xpath, "it.textContent")
            .as_str()
            .unwrap()
            .to_owned()
    }

    #[track_caller]
    pub fn attribute_of(&self, xpath: &str, name: &str) -> String {
        self.read(xpath, &format!("it.getAttribute('{name}')"))
            .as_str()
            .unwrap()
            .to_owned()
    }

    #[track_caller]
    pub fn value_of(&self, label: &str) -> String {
        self.read(&labelled(label), "it.value")
            .as_str()
            .unwrap()
            .to_owned()
    }

    /// Scrolls to it.
    #[track_caller]
    pub fn show(&self, xpath: &str) {
        self.read(xpath, "it.scrollIntoView({ block: 'center' })");
    }

    #[track_caller]
    pub fn choose(&self, label: &str, option: &str) {
        self.click(&format!("{}//option[.='{option}']", labelled(label)));
    }

    #[track_caller]
    pub fn drag(&self, from: &str, to: &str) {
        let over = |label| json!({ "type": "pointerMove", "origin": self.find(&labelled(label)), "x": 0, "y": 0 });
        let actions = [
            over(from),
            json!({ "type": "pointerDown", "button": 0 }),
            over(to),
            json!({ "type": "pointerUp", "button": 0 }),
        ];
        self.post(
            "/actions",
            json!({ "actions": [{ "type": "pointer", "id": "mouse", "actions": actions }] }),
        );
    }

    /// Waits until the page shows the text.
    #[track_caller]
    pub fn expect(&self, text: &str) {
        let shown = || {
            self.evaluate("document.body.innerText")
                .as_str()
                .unwrap()
                .to_owned()
        };
        self.find("//main");
        let start = std::time::Instant::now();
        wait_until(|| shown().contains(text) || start.elapsed().as_secs() > 20);
        crate::project::assert_has(&shown(), text);
    }

    /// Of its scripts, and of what its policy refused to load.
    #[track_caller]
    pub fn assert_no_errors(&self) {
        assert_eq!(
            self.post("/se/log", json!({ "type": "browser" })),
            json!([])
        );
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        self.request("DELETE", "", "");
    }
}
