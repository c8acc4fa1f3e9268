//! How to start the program as it was started, but in a directory and on a database of its own.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::{Captures, NoExpand, Regex};
use selftest_base::files::name_of;
use selftest_runner::pattern::escape;
use selftest_runner::{Content, Launch};
use selftest_source::index::normalized;

use super::wire::Traffic;
use super::{Capture, Found, Surroundings};
use crate::regex;

/// The runner sets these or does without. None of them configures one application.
static NOT_ITS_OWN: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"^(_|PATH|HOME|USER|LOGNAME|SHELL|SHLVL|(OLD)?PWD|TERM.*|COLORTERM|COLUMNS|LINES|LANG.*|LC_.*|TZ.*|TMP(DIR)?|TEMP|HOSTNAME|CI|OUT_DIR|(CARGO|RUSTC|RUSTUP|RUSTDOC)(_.*)?|RUST(FLAGS|_.*)|(LD|SELFTEST|NEXTEST|XDG|SSL|OPENSSL|MALLOC|_RJEM|MIMALLOC|LLVM|GLIBC|SSH|GITHUB)_.*|.*_PROXY|NO_COLOR|PG(PASSFILE|SSL.*))$",
    )
});
static POSTGRES: LazyLock<Regex> = LazyLock::new(|| {
    regex(r#"postgres(ql)?://[^\s"']*|^(\w+=\S+ +)*(host|dbname)=\S+( +\w+=\S+)+$"#)
});
/// A database that is configured part by part.
static POSTGRES_PART: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?:^PG|(?:^|_)(?:DB|DATABASE|POSTGRES|PG)_+)(HOST|PORT|USER|PASSWORD|PASS|NAME|DATABASE|DB)(?:NAME)?$",
    )
});
/// An address on this machine, with a port of the range that the system draws from.
static DRAWN_ADDRESS: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(127\.0\.0\.1|localhost|\[::1\]):(3[2-9]\d{3}|[4-6]\d{4})\b"));
const USUAL_PORT: &str = "8080";
/// A longer file of the package is named, and not spelled out.
const LONGEST_SPELLED: usize = 120;

/// Where each directory of the recording is in the scenario's own.
struct Roots(Vec<(PathBuf, PathBuf)>);

impl Roots {
    fn inside(&self, path: &Path) -> Option<PathBuf> {
        let holding = self.0.iter().filter(|(root, _)| path.starts_with(root));
        let (root, place) = holding.max_by_key(|(root, _)| root.as_os_str().len())?;
        Some(
            place
                .join(path.strip_prefix(root).ok()?)
                .components()
                .collect(),
        )
    }

    /// Gives a place to a path that the program was told of, if it has none.
    fn admit(&mut self, path: &Path, is_directory: bool) -> String {
        if self.inside(path).is_none() {
            let name = name_of(path);
            let is_drawn = name.starts_with(".tmp") || name.starts_with("tmp.");
            let base = match (is_directory, is_drawn) {
                (true, _) => "data".to_owned(),
                (false, true) => "input".to_owned(),
                (false, false) => name
                    .replace(|c: char| c.is_ascii_digit(), "")
                    .replace("-.", "."),
            };
            let mut names = [base.clone()]
                .into_iter()
                .chain((2..).map(|number| format!("{number}-{base}")));
            let free = names.find(|name| self.0.iter().all(|(_, taken)| taken != Path::new(name)));
            self.0
                .push((path.to_owned(), free.unwrap_or_default().into()));
        }
        let place = self.inside(path).unwrap_or_default().display().to_string();
        if place.is_empty() {
            ".".to_owned()
        } else {
            place
        }
    }
}

/// The path in `--data=/srv/shop` or `sqlite:///srv/shop.db?mode=rwc`, or else all the text.
pub fn path_in(text: &str) -> &str {
    let value = text
        .split_once('=')
        .filter(|(flag, _)| flag.starts_with('-'))
        .map_or(text, |(_, value)| value);
    let url = ["sqlite://", "sqlite:", "file://", "file:"]
        .iter()
        .find_map(|scheme| value.strip_prefix(scheme));
    url.map_or(value, |rest| rest.split('?').next().unwrap_or(rest))
}

/// A server that a test had started is gone, and its port differs in each recording. So it gets the
/// port that discards, unless the launch may still connect to it.
pub fn forget_drawn_ports(launch: &mut Launch) {
    let values = launch.env.iter_mut().map(|(_, value)| value);
    for text in launch.args.iter_mut().chain(values) {
        let fixed = DRAWN_ADDRESS.replace_all(text, |found: &Captures| {
            let port = format!(":{}", &found[2]);
            match launch.servers.iter().any(|it| it.ends_with(&port)) {
                true => found[0].to_owned(),
                false => format!("{}:9", &found[1]),
            }
        });
        *text = fixed.into_owned();
    }
}

struct Rewriter<'r> {
    capture: &'r Capture,
    traffic: &'r Traffic,
    roots: Roots,
}

impl Rewriter<'_> {
    /// Puts the scenario's own servers in the place of the recording's.
    fn with_servers(&self, text: &str) -> String {
        let mut text = POSTGRES
            .replace_all(&escape(text), NoExpand("{{postgres}}"))
            .into_owned();
        for address in &self.traffic.upstreams {
            let named = regex(&format!(r"[\w.\-]+:{}\b", address.port()));
            text = named
                .replace_all(&text, NoExpand("{{upstream}}"))
                .into_owned();
        }
        text
    }

    fn setting(&mut self, text: &str) -> String {
        let (capture, named) = (self.capture, path_in(text));
        let path = normalized(&capture.directory.join(named));
        let mut touched = capture.found.keys().chain(&capture.written);
        let leaves = named.starts_with('/') || named.contains("..");
        if leaves && path.parent().is_some() && touched.any(|other| other.starts_with(&path)) {
            let is_directory = capture.found.get(&path) == Some(&Found::Directory)
                || capture
                    .written
                    .iter()
                    .any(|other| other.parent() == Some(&path));
            return escape(&text.replace(named, &self.roots.admit(&path, is_directory)));
        }
        // The port is the runner's to choose, and a test may have drawn this one.
        let ports = capture
            .ports
            .iter()
            .filter(|port| **port != 0)
            .map(|port| regex(&format!(r"\b{port}\b")));
        ports.fold(self.with_servers(text), |text, port| {
            port.replace_all(&text, USUAL_PORT).into_owned()
        })
    }
}

/// The variables that configure the program. Those of a `.env` file count, if it read one.
fn variables(capture: &Capture, surroundings: Surroundings) -> BTreeMap<String, String> {
    let is_wanted =
        |name: &String| capture.wanted.contains(name) || surroundings.literals.contains(name);
    let mut all = capture.env.clone();
    all.retain(|name, _| is_wanted(name));
    for (_, found) in capture
        .found
        .iter()
        .filter(|(path, _)| path.ends_with(".env"))
    {
        let Found::File(bytes) = found else { continue };
        for line in String::from_utf8_lossy(bytes)
            .lines()
            .filter(|line| !line.trim().starts_with('#'))
        {
            if let Some((name, value)) = line.trim().trim_start_matches("export ").split_once('=') {
                let value = capture
                    .env
                    .get(name.trim())
                    .map_or(value.trim().trim_matches(['"', '\'']), String::as_str);
                all.insert(name.trim().to_owned(), value.to_owned());
            }
        }
    }
    all.retain(|name, _| !NOT_ITS_OWN.is_match(&name.to_uppercase()));
    all
}

/// Whether it began a connection as PostgreSQL's clients do: with the version of the protocol, or a request for TLS.
fn uses_postgres(capture: &Capture) -> bool {
    let mut starts = capture
        .connections
        .iter()
        .filter_map(|connection| connection.sent.get(..8));
    starts.any(|start| {
        matches!(
            start,
            [0, 0, _, _, 0, 3, 0, _] | [0, 0, 0, 8, 4, 0xd2, 0x16, _]
        )
    })
}

/// Also returns the files that it wrote where a scenario cannot.
pub fn of(
    capture: &Capture,
    traffic: &Traffic,
    surroundings: Surroundings,
) -> (Launch, BTreeSet<String>) {
    let home = capture.env.get("HOME").map(PathBuf::from).filter(|home| {
        !capture.directory.starts_with(home)
            || capture
                .found
                .keys()
                .any(|it| it.starts_with(home.join(".config")))
    });
    let roots = home
        .into_iter()
        .chain([capture.directory.clone()])
        .filter(|root| root.parent().is_some());
    let roots = Roots(roots.map(|root| (root, PathBuf::new())).collect());
    let mut rewriter = Rewriter {
        capture,
        traffic,
        roots,
    };
    let args = Vec::from_iter(capture.args.iter().map(|arg| rewriter.setting(arg)));
    let env = variables(capture, surroundings)
        .into_iter()
        .map(|(name, value)| {
            let upper = name.to_uppercase();
            let part = POSTGRES_PART
                .captures(&upper)
                .filter(|_| uses_postgres(capture));
            let value = match part.map(|part| part[1].to_lowercase()).as_deref() {
                Some("pass") => "{{postgres_password}}".to_owned(),
                Some("database" | "db") => "{{postgres_name}}".to_owned(),
                Some(part) => format!("{{{{postgres_{part}}}}}"),
                None => rewriter.setting(&value),
            };
            (name, value)
        });
    let env = Vec::from_iter(env);
    let text = |bytes: &[u8]| {
        str::from_utf8(bytes).map_or(bytes.to_vec(), |text| rewriter.with_servers(text).into())
    };
    let mut files = BTreeMap::new();
    for (path, found) in &capture.found {
        let Some(place) = rewriter
            .roots
            .inside(path)
            .filter(|place| !place.as_os_str().is_empty())
        else {
            continue;
        };
        let own = path
            .strip_prefix(surroundings.package)
            .ok()
            .filter(|_| surroundings.known.has_file(path));
        let content = match (found, own) {
            (Found::File(_), _) if path.ends_with(".env") => Content::Bytes(Vec::new()),
            (Found::File(bytes), Some(own))
                if bytes.len() > LONGEST_SPELLED
                    && !POSTGRES.is_match(&String::from_utf8_lossy(bytes)) =>
            {
                Content::Copy(own.display().to_string())
            }
            (Found::File(bytes), _) => Content::Bytes(text(bytes)),
            (Found::Directory, _) => Content::Directory,
            (Found::Sqlite, _) => Content::Sqlite,
        };
        files.insert(place, content);
    }
    let parents = BTreeSet::from_iter(
        files
            .keys()
            .flat_map(|path| path.ancestors().skip(1))
            .map(Path::to_owned),
    );
    files.retain(|path, _| !parents.contains(path));
    let temporary = capture.env.get("TMPDIR").map_or("/tmp", String::as_str);
    let outside = capture
        .written
        .iter()
        .filter(|path| rewriter.roots.inside(path).is_none() && !path.starts_with(temporary));
    let mut launch = Launch {
        args,
        env,
        files: files
            .into_iter()
            .map(|(path, content)| (path.display().to_string(), content))
            .collect(),
        stdin: text(&capture.stdin),
        listener: traffic.listener,
        ..Launch::default()
    };
    if launch.asks_for("upstream") {
        launch.stubs.clone_from(&traffic.stubs);
    }
    (
        launch,
        outside
            .take(3)
            .map(|path| path.display().to_string())
            .collect(),
    )
}
