//! Servers that a test starts, and stops when it ends.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use crate::project::checkout;

pub struct Server {
    process: Child,
    output: BufReader<ChildStdout>,
    pub address: String,
}

/// One that `tests/run` installs.
pub fn installed(program: &str) -> PathBuf {
    let path = checkout().join("target/servers").join(program);
    assert!(path.exists(), "`tests/run` installs {}", path.display());
    path
}

/// They are free now, and none is the same as another.
pub fn free_ports<const N: usize>() -> [u16; N] {
    let listeners = [(); N].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    listeners.map(|listener| listener.local_addr().unwrap().port())
}

#[track_caller]
pub fn wait_until(mut is_ready: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_ready() {
        assert!(
            start.elapsed() < Duration::from_secs(120),
            "it never got ready"
        );
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// `request` is a method and a path. Returns the whole response.
pub fn ask(address: &str, request: &str, body: &str) -> String {
    let (mut socket, length) = (TcpStream::connect(address).unwrap(), body.len());
    let kind = if body.is_empty() {
        ""
    } else {
        "Content-Type: application/json\r\n"
    };
    write!(
        socket,
        "{request} HTTP/1.0\r\n{kind}Content-Length: {length}\r\n\r\n{body}"
    )
    .unwrap();
    std::io::read_to_string(socket).unwrap()
}

impl Server {
    fn spawn(command: &mut Command) -> Server {
        crate::deadline::watch();
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(process.stdout.take().unwrap());
        Server {
            process,
            output,
            address: String::new(),
        }
    }

    /// One that prints its address first.
    pub fn start(command: &mut Command) -> Server {
        let mut server = Server::spawn(command);
        server.address = server.line();
        server
    }

    /// One that was told to listen on this port.
    pub fn start_on(command: &mut Command, port: u16) -> Server {
        let mut server = Server::spawn(command.stderr(Stdio::null()));
        server.address = format!("127.0.0.1:{port}");
        wait_until(|| TcpStream::connect(&server.address).is_ok());
        server
    }

    /// The next that it prints. It is empty once the server has ended.
    pub fn line(&mut self) -> String {
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        line.trim().to_owned()
    }

    pub fn ask(&self, request: &str, body: &str) -> String {
        ask(&self.address, request, body)
    }

    /// Returns what it printed after its address.
    pub fn stop(mut self) -> String {
        self.process.kill().unwrap();
        std::io::read_to_string(&mut self.output).unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

const KEYS: [(&str, &str); 2] = [
    ("AWS_ACCESS_KEY_ID", "test"),
    ("AWS_SECRET_ACCESS_KEY", "test-only"),
];

/// An S3-compatible server with the bucket `shared`.
pub struct Bucket {
    pub server: Server,
    /// Where its files can be reached without keys.
    pub filer: String,
    pub env: Vec<(&'static str, String)>,
}

impl Bucket {
    pub fn start(data: &tempfile::TempDir) -> Bucket {
        let ports = free_ports::<8>();
        let flags = ["s3", "filer", "master", "volume"]
            .into_iter()
            .flat_map(|part| [format!("{part}.port"), format!("{part}.port.grpc")]);
        let mut command = Command::new(installed("bin/weed"));
        command.args([
            "server",
            "-s3",
            "-ip=127.0.0.1",
            "-master.peers=none",
            "-s3.port.iceberg=0",
            "-master.volumeSizeLimitMB=8",
        ]);
        command
            .args(
                flags
                    .zip(ports)
                    .map(|(flag, port)| format!("-{flag}={port}")),
            )
            .arg(format!("-dir={}", data.path().display()))
            .envs(KEYS);
        let (server, filer) = (
            Server::start_on(&mut command, ports[0]),
            format!("127.0.0.1:{}", ports[2]),
        );
        wait_until(|| ask(&filer, "POST /buckets/shared/", "").contains(" 201 "));

        let mut env = Vec::from(KEYS.map(|(name, value)| (name, value.to_owned())));
        env.extend([
            ("AWS_ENDPOINT_URL", format!("http://{}", server.address)),
            ("NO_PROXY", "127.0.0.1".to_owned()),
        ]);
        Bucket { server, filer, env }
    }
}
