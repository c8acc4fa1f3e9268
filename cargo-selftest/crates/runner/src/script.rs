//! What a test writes to start the program and to ask it something.

use std::cell::RefCell;
use std::io::Write;
use std::rc::Rc;

use crate::{Answer, Binary, Content, Launch, Problem, Process, Request, Stub};

/// `None` in a scenario that is held back, in which nothing is run or checked.
pub(crate) type Running = Option<Rc<RefCell<Process>>>;

/// A binary, with what it will be given. [`program!`](crate::program) makes one.
#[must_use = "it does nothing until it is run or served"]
pub struct Program {
    binary: Binary,
    launch: Launch,
}

/// It is stopped, and its files and its database are removed, when this is dropped.
pub struct Server(Running);

#[must_use = "it does nothing until it is sent"]
pub struct Call {
    process: Running,
    request: Request,
}

impl Program {
    pub fn new(binary: Binary) -> Program {
        Program {
            binary,
            launch: Launch::default(),
        }
    }

    fn with(mut self, change: impl FnOnce(&mut Launch)) -> Program {
        change(&mut self.launch);
        self
    }

    fn with_file(self, name: &str, content: Content) -> Program {
        self.with(|launch| launch.files.push((name.to_owned(), content)))
    }

    pub fn args(self, args: &[&str]) -> Program {
        self.with(|launch| launch.args.extend(args.iter().map(|arg| arg.to_string())))
    }

    /// With `{{postgres}}` in the value, it gets the URL of a new database.
    pub fn env(self, name: &str, value: &str) -> Program {
        self.with(|launch| launch.env.push((name.to_owned(), value.to_owned())))
    }

    pub fn stdin(self, bytes: impl AsRef<[u8]>) -> Program {
        self.with(|launch| launch.stdin = bytes.as_ref().to_vec())
    }

    pub fn file(self, name: &str, bytes: impl AsRef<[u8]>) -> Program {
        self.with_file(name, Content::Bytes(bytes.as_ref().to_vec()))
    }

    /// A copy of the package's file at `from`.
    pub fn copy(self, name: &str, from: &str) -> Program {
        self.with_file(name, Content::Copy(from.to_owned()))
    }

    pub fn directory(self, name: &str) -> Program {
        self.with_file(name, Content::Directory)
    }

    /// A new SQLite database.
    pub fn sqlite(self, name: &str) -> Program {
        self.with_file(name, Content::Sqlite)
    }

    /// Applies the SQL in this directory of the package to each new database.
    pub fn migrations(self, directory: &str) -> Program {
        self.with(|launch| launch.migrations = Some(directory.to_owned()))
    }

    /// Uses the PostgreSQL server whose URL is in this variable, if that is set.
    pub fn postgres_from(self, variable: &str) -> Program {
        self.with(|launch| launch.postgres_from = Some(variable.to_owned()))
    }

    /// Asks the port that the server opens after so many others.
    pub fn listener(self, position: usize) -> Program {
        self.with(|launch| launch.listener = position)
    }

    /// Lets it connect to a throwaway server, such as `127.0.0.1:6380`.
    pub fn allow(self, address: &str) -> Program {
        self.with(|launch| launch.servers.push(address.to_owned()))
    }

    /// Has the server at `{{upstream}}` answer a call such as `GET /items/1`.
    pub fn stub(self, call: &str, status: u16, body: &str) -> Program {
        self.with(|launch| {
            launch.stubs.push(Stub {
                call: call.to_owned(),
                status,
                body: body.to_owned(),
            })
        })
    }

    /// Has its `external` functions give the recorded answers in `selftest/answers/`.
    pub fn recorded_answers(self) -> Program {
        self.with(|launch| launch.is_answered = true)
    }

    #[track_caller]
    fn start(&self) -> Running {
        match Process::start(&self.binary, &self.launch, &[]) {
            Ok(process) => Some(Rc::new(RefCell::new(process))),
            // A pass in CI would be taken for a check that was made.
            Err(Problem::HeldBack(why)) if std::env::var_os("CI").is_none() => {
                // The harness would swallow what `eprintln!` writes.
                let test = std::thread::current()
                    .name()
                    .unwrap_or("a scenario")
                    .to_owned();
                _ = writeln!(std::io::stderr(), "{test} is held back: {why}");
                None
            }
            Err(Problem::HeldBack(why) | Problem::Unready(why) | Problem::Misbehaves(why)) => {
                panic!("the scenario cannot run: {why}")
            }
        }
    }

    /// Starts it as a server, on a port of its own whatever port it asks for.
    #[track_caller]
    pub fn serve(self) -> Server {
        Server(self.start())
    }

    /// Runs it as a command, to its end.
    #[track_caller]
    pub fn run(self) -> Answer {
        let name = self
            .binary
            .path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        Answer::new(
            self.start(),
            format!("{name} {}", self.launch.args.join(" ")),
            Process::finish,
        )
    }
}

impl Server {
    pub fn request(&self, method: &str, target: &str) -> Call {
        let request = Request {
            method: method.to_owned(),
            target: target.to_owned(),
            ..Request::default()
        };
        Call {
            process: self.0.clone(),
            request,
        }
    }

    pub fn get(&self, target: &str) -> Call {
        self.request("GET", target)
    }

    pub fn post(&self, target: &str) -> Call {
        self.request("POST", target)
    }

    pub fn put(&self, target: &str) -> Call {
        self.request("PUT", target)
    }

    pub fn patch(&self, target: &str) -> Call {
        self.request("PATCH", target)
    }

    pub fn delete(&self, target: &str) -> Call {
        self.request("DELETE", target)
    }
}

impl Call {
    /// Credentials such as `Basic ann:secret` and `Digest ann:secret` are encoded as they are sent.
    pub fn header(mut self, name: &str, value: &str) -> Call {
        self.request
            .headers
            .push((name.to_ascii_lowercase(), value.to_owned()));
        self
    }

    pub fn body(mut self, bytes: impl AsRef<[u8]>) -> Call {
        self.request.body = bytes.as_ref().to_vec();
        self
    }

    pub fn json(self, text: &str) -> Call {
        self.header("content-type", "application/json").body(text)
    }

    #[track_caller]
    pub fn send(self) -> Answer {
        let Request {
            method,
            target,
            headers,
            body,
        } = &self.request;
        let headers = String::from_iter(
            headers
                .iter()
                .map(|(name, value)| format!("\n{name}: {value}")),
        );
        let asked = format!(
            "{method} {target}{headers}\n{}",
            crate::outcome::as_text(body)
        );
        Answer::new(self.process, asked, |process| process.send(&self.request))
    }
}
