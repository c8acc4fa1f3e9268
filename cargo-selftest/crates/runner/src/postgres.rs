//! A new PostgreSQL database for each scenario, on a server that this process starts or is told of.

use std::collections::BTreeMap;
use std::net::{SocketAddr, TcpListener, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{env, fs};

use crate::migrations::{self, run};
use crate::pattern::Variables;
use crate::scratch::{random, Chore, Directory};
use crate::{confine, lock, Binary, Launch};

const VARIABLE: &str = "SELFTEST_POSTGRES";
const ADVICE: &str = "install PostgreSQL 13 or later, as with `apt install postgresql`, or set `SELFTEST_POSTGRES` to the URL of a throwaway server";
const USER: &str = "selftest";
const START_TIMEOUT: Duration = Duration::from_secs(60);

/// Nothing that it holds has to outlast a crash.
const SETTINGS: [&str; 8] = [
    "listen_addresses=127.0.0.1",
    "fsync=off",
    "full_page_writes=off",
    "autovacuum=off",
    "shared_buffers=32MB",
    "max_connections=400",
    "timezone=UTC",
    "password_encryption=md5",
];

/// The parts of a URL around the name of its database.
struct Server {
    tools: PathBuf,
    start: String,
    query: String,
    /// The URL that makes and drops the others.
    admin: String,
    /// By the directory of their migrations.
    templates: Mutex<BTreeMap<PathBuf, (String, Chore)>>,
    /// The janitor stops the server that runs in it.
    home: Option<Directory>,
}

/// By their URLs. The one that we start has none.
static SERVERS: Mutex<BTreeMap<Option<String>, Arc<Server>>> = Mutex::new(BTreeMap::new());

/// It is dropped with this.
pub struct Database {
    server: Arc<Server>,
    name: String,
    _chore: Chore,
}

/// The directory that has this program and `psql`. Debian keeps the server's off the `PATH`.
fn tools_with(program: &str) -> Result<PathBuf, String> {
    let versions = fs::read_dir("/usr/lib/postgresql")
        .into_iter()
        .flatten()
        .flatten();
    let mut versions = Vec::from_iter(versions.map(|entry| entry.path().join("bin")));
    versions.sort_by_key(|path| (path.as_os_str().len(), path.clone()));
    let path = env::var_os("PATH").unwrap_or_default();
    let places = match env::var_os("SELFTEST_POSTGRES_BIN") {
        Some(chosen) => vec![chosen.into()],
        None => env::split_paths(&path)
            .chain(versions.into_iter().rev())
            .collect(),
    };
    let found = places.into_iter().find(|place: &PathBuf| {
        [program, "psql"]
            .iter()
            .all(|name| place.join(name).is_file())
    });
    found.ok_or(format!(
        "it needs PostgreSQL, and `{program}` was not found\nhelp: {ADVICE}"
    ))
}

fn copy(from: &Path, to: &Path) -> Result<(), String> {
    run(
        Command::new("cp").arg("-Rp").arg(from).arg(to),
        "install coreutils",
    )
}

/// Fills `home/data`. Copying the result of `initdb` takes a tenth of the time that it does.
fn lay_out(tools: &Path, home: &Path, cache: &Path) -> Result<(), String> {
    let built = fs::metadata(tools.join("postgres")).and_then(|file| file.modified());
    let built = built
        .ok()
        .and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
    let cached = cache.join(format!("postgres-{}", built.unwrap_or_default().as_secs()));
    let (data, is_cached) = (home.join("data"), cached.exists());
    if is_cached {
        copy(&cached, &data)?;
    }
    if confine::is_root() {
        let owner = format!("{0}:{0}", confine::NOBODY);
        run(
            Command::new("chown").args(["-R", &owner]).arg(home),
            "install coreutils",
        )?;
    }
    if !is_cached {
        let mut initdb = Command::new(tools.join("initdb"));
        initdb.args([
            "--no-sync",
            "--encoding=UTF8",
            "--locale=C.UTF-8",
            "--wal-segsize=1",
        ]);
        initdb.args([
            "--auth-local=trust",
            "--auth-host=md5",
            "--pwfile=password",
            "-U",
            USER,
        ]);
        fs::write(home.join("password"), random()).map_err(|error| error.to_string())?;
        run(
            confine::without_root(initdb.arg(&data).current_dir(home)),
            ADVICE,
        )?;
        // Another process may be doing the same, and a cache that cannot be written only costs time.
        let unfinished = cache.join(random());
        if fs::create_dir_all(cache).is_ok() && copy(&data, &unfinished).is_ok() {
            _ = fs::rename(&unfinished, &cached);
        }
        _ = fs::remove_dir_all(unfinished);
    }
    Ok(())
}

/// Starts the server on a port that was free just now, and waits until it is ready.
fn listen(tools: &Path, home: &Path) -> Result<u16, String> {
    let start = || {
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        let mut postgres = Command::new(tools.join("postgres"));
        postgres
            .args(["-D", "data", "-p", &port.to_string(), "-k"])
            .arg(home);
        postgres.args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
        postgres
            .current_dir(home)
            .stdin(Stdio::null())
            .stdout(Stdio::null());
        postgres.stderr(fs::File::create(home.join("log"))?);
        let child = confine::without_root(confine::set_apart(&mut postgres)).spawn()?;
        Ok((port, child))
    };
    let (port, mut child) = start().map_err(|error: std::io::Error| {
        format!("PostgreSQL could not be run: {error}\nhelp: {ADVICE}")
    })?;
    let (began, read) = (Instant::now(), |name| {
        fs::read_to_string(home.join(name)).unwrap_or_default()
    });
    while !read("data/postmaster.pid").contains("\nready") {
        if !matches!(child.try_wait(), Ok(None)) || began.elapsed() > START_TIMEOUT {
            _ = child.kill().and_then(|()| child.wait());
            return Err(format!(
                "PostgreSQL did not start: {}\nhelp: {ADVICE}",
                read("log").trim()
            ));
        }
        std::thread::sleep(Duration::from_millis(3));
    }
    Ok(port)
}

impl Server {
    fn at(url: &str, tools: PathBuf) -> Result<Server, String> {
        let (place, query) = url.split_at(url.find('?').unwrap_or(url.len()));
        let (scheme, rest) = place.split_once("://").ok_or("the PostgreSQL server must be named by a URL, as in `postgres://USER:PASSWORD@HOST:PORT/postgres`")?;
        Ok(Server {
            tools,
            start: format!("{scheme}://{}", rest.split('/').next().unwrap_or(rest)),
            query: query.to_owned(),
            admin: url.to_owned(),
            templates: Mutex::default(),
            home: None,
        })
    }

    fn start(cache: &Path) -> Result<Server, String> {
        let (tools, home) = (
            tools_with("initdb")?,
            Directory::new().map_err(|error| error.to_string())?,
        );
        lay_out(&tools, &home.0, cache)?;
        // Another process may have taken the port meanwhile.
        let port = listen(&tools, &home.0).or_else(|_| listen(&tools, &home.0))?;
        let password = random();
        let mut server = Server::at(
            &format!("postgres://{USER}:{password}@127.0.0.1:{port}/postgres"),
            tools,
        )?;
        let socket = server.home.insert(home).0.clone();
        let mut psql = server.psql("postgres");
        psql.args(["-U", USER, "-p", &port.to_string(), "-h"])
            .arg(socket);
        run(
            psql.args(["-c", &format!("ALTER USER {USER} PASSWORD '{password}'")]),
            ADVICE,
        )?;
        Ok(server)
    }

    fn url(&self, database: &str) -> String {
        format!("{}/{database}{}", self.start, self.query)
    }

    fn psql(&self, database: &str) -> Command {
        let mut psql = Command::new(self.tools.join("psql"));
        psql.args(["-X", "-w", "-q", "-v", "ON_ERROR_STOP=1", "-d", database]);
        if self.home.is_some() {
            // What the user has set up for other servers does not hold for ours.
            psql.env_clear();
        }
        psql
    }

    /// The chore comes first, so that no moment has a database that the janitor does not know of.
    fn create(&self, template: &str) -> Result<(String, Chore), String> {
        let name = format!("selftest_{}", random());
        let (kind, psql) = (
            self.home.as_ref().map_or("database", |_| "own"),
            self.tools.join("psql"),
        );
        let chore = Chore::new(
            &format!("{name}.{kind}"),
            &format!("{}\n{}\n", psql.display(), self.admin),
        );
        let chore = chore.map_err(|error| error.to_string())?;
        let sql = format!("CREATE DATABASE {name} TEMPLATE {template}");
        run(self.psql(&self.admin).args(["-c", &sql]), ADVICE).map(|()| (name, chore))
    }

    fn template(&self, migrations: &Path) -> Result<String, String> {
        let mut templates = lock(&self.templates);
        if !templates.contains_key(migrations) {
            let (name, chore) = self.create("template0")?;
            let mut psql = self.psql(&self.url(&name));
            for script in migrations::scripts(migrations)? {
                psql.arg("-f").arg(script);
            }
            if let Err(error) = run(&mut psql, ADVICE) {
                self.drop_database(&name);
                return Err(error);
            }
            templates.insert(migrations.to_owned(), (name, chore));
        }
        Ok(templates[migrations].0.clone())
    }

    fn drop_database(&self, name: &str) {
        let sql = format!("DROP DATABASE IF EXISTS {name} WITH (FORCE)");
        _ = run(self.psql(&self.admin).args(["-c", &sql]), ADVICE);
    }
}

impl Database {
    pub fn new(binary: &Binary, launch: &Launch) -> Result<Database, String> {
        let url = env::var(launch.postgres_from.as_deref().unwrap_or(VARIABLE)).ok();
        let url = url.filter(|url| !url.is_empty());
        let server = {
            let mut servers = lock(&SERVERS);
            if !servers.contains_key(&url) {
                let server = match &url {
                    Some(url) => Server::at(url, tools_with("psql")?)?,
                    None => Server::start(&binary.cache)?,
                };
                servers.insert(url.clone(), Arc::new(server));
            }
            Arc::clone(&servers[&url])
        };
        let migrations = launch
            .migrations
            .as_ref()
            .map(|path| binary.package.join(path));
        let template = migrations.map(|path| server.template(&path)).transpose()?;
        let (name, _chore) = server.create(template.as_deref().unwrap_or("template0"))?;
        Ok(Database {
            server,
            name,
            _chore,
        })
    }

    /// The user, the password, the host and the port.
    fn parts(&self) -> [&str; 4] {
        let authority = self.server.start.split_once("://").unwrap_or_default().1;
        let (account, place) = authority.rsplit_once('@').unwrap_or(("", authority));
        let (user, password) = account.split_once(':').unwrap_or((account, ""));
        let port = place
            .rsplit_once(':')
            .filter(|(_, port)| !port.ends_with(']'));
        let (host, port) = port.unwrap_or((place, "5432"));
        [user, password, host, port]
    }

    pub fn addresses(&self) -> Vec<SocketAddr> {
        let [.., host, port] = self.parts();
        format!("{host}:{port}")
            .to_socket_addrs()
            .into_iter()
            .flatten()
            .collect()
    }

    pub fn variables(&self) -> Variables {
        let names =
            ["user", "password", "host", "port", "name"].map(|part| format!("postgres_{part}"));
        let values = self
            .parts()
            .into_iter()
            .chain([&*self.name])
            .map(str::to_owned);
        let url = ("postgres".to_owned(), self.server.url(&self.name));
        names.into_iter().zip(values).chain([url]).collect()
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        self.server.drop_database(&self.name);
    }
}
