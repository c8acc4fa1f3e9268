//! Headless Chromium, through WebDriver.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Command;

use serde_json::{Value, json};

use crate::server::{Server, free_ports, wait_until};

const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";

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
        let wanted = json!({ "goog:chromeOptions": { "args": args }, "goog:loggingPrefs": { "browser": "SEVERE" }, "timeouts": { "implicit": 120_000 } });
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
        self.post("/element", json!({ "using": "xpath", "value": xpath }))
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
        self.act_on(xpath, "click", json!({}));
    }

    /// A button or a link.
    #[track_caller]
    pub fn press(&self, text: &str) {
        self.click(&format!("//*[self::button or self::a][text()='{text}']"));
    }

    #[track_caller]
    pub fn fill(&self, label: &str, text: &str) {
        self.act_on(&labelled(label), "value", json!({ "text": text }));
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
        let start = std::time::Instant::now();
        wait_until(|| shown().contains(text) || start.elapsed().as_secs() > 100);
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
