//! The directory of this process's scenarios, and the janitor that clears up after it.

use std::collections::hash_map::RandomState;
use std::fs::{self, DirBuilder};
use std::hash::{BuildHasher, Hasher};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;

use crate::{confine, lock};

/// It waits for its input to close, which happens however this process ends. Each file that it then
/// finds is a [`Chore`] that was left undone.
const JANITOR: &str = r#"
read -r _
cd "$1" || exit
for chore in *.group; do [ -e "$chore" ] && kill -s KILL -- "-${chore%.group}"; done
# A program that had only just been started has no chore yet.
for home in */home; do
    [ -d "$home" ] && for process in /proc/[0-9]*; do
        [ "$process/cwd" -ef "$home" ] && kill -s KILL -- "-${process#/proc/}"
    done
done
for chore in *.database; do
    [ -e "$chore" ] && { read -r psql; read -r url; } <"$chore" &&
        "$psql" -X -w -d "$url" -c "DROP DATABASE IF EXISTS ${chore%.database} WITH (FORCE)"
done
for lock in */data/postmaster.pid; do
    [ -e "$lock" ] && read -r server <"$lock" && kill -s QUIT "$server" &&
        for _ in $(seq 300); do [ -e "$lock" ] && sleep 0.01; done
done
cd / && { rm -rf "$1" || { chmod -R u+rwx "$1"; sleep 1; rm -rf "$1"; }; }
"#;

static ROOT: Mutex<Option<(PathBuf, Child)>> = Mutex::new(None);

pub fn random() -> String {
    format!("{:016x}", RandomState::new().build_hasher().finish())
}

extern "C" {
    fn atexit(callback: extern "C" fn()) -> i32;
}

/// So that nothing is left by the time that the process has ended.
extern "C" fn wait_for_janitor() {
    if let Some((_, mut janitor)) = lock(&ROOT).take() {
        _ = janitor.wait();
    }
}

fn create(path: &Path, mode: u32) -> io::Result<()> {
    let builder = &mut DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(builder, mode);
    _ = mode;
    builder.create(path)
}

fn root() -> io::Result<PathBuf> {
    let mut root = lock(&ROOT);
    if let Some((path, _)) = &*root {
        return Ok(path.clone());
    }
    let path = std::env::temp_dir()
        .canonicalize()?
        .join(format!("selftest-{}", random()));
    let mut janitor = Command::new("/bin/sh");
    janitor.args(["-c", JANITOR, "selftest-janitor"]).arg(&path);
    // Without the mark that `cargo selftest` ends its other children by.
    janitor
        .env_remove("SELFTEST_STARTED_BY")
        .stdin(Stdio::piped());
    let janitor =
        confine::set_apart(janitor.stdout(Stdio::null()).stderr(Stdio::null())).spawn()?;
    // PostgreSQL may run as another user, who must get through.
    create(&path, 0o711)?;
    // SAFETY: the function takes nothing, and lives as long as the process.
    unsafe { atexit(wait_for_janitor) };
    Ok(root.insert((path, janitor)).0.clone())
}

/// A directory that only its owner can enter. It is removed when this is dropped.
pub struct Directory(pub PathBuf);

impl Directory {
    pub fn new() -> io::Result<Directory> {
        let path = root()?.join(random());
        create(&path, 0o700).map(|()| Directory(path))
    }
}

impl Drop for Directory {
    fn drop(&mut self) {
        // What stays is the janitor's.
        _ = fs::remove_dir_all(&self.0);
    }
}

/// Something for the janitor to do, unless this is dropped first.
pub struct Chore(PathBuf);

impl Chore {
    pub fn new(name: &str, details: &str) -> io::Result<Chore> {
        let (path, mut options) = (root()?.join(name), fs::OpenOptions::new());
        // The details may hold a password.
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let mut file = options
            .write(true)
            .create(true)
            .truncate(true)
            .open(&path)?;
        io::Write::write_all(&mut file, details.as_bytes()).map(|()| Chore(path))
    }
}

impl Drop for Chore {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.0);
    }
}
