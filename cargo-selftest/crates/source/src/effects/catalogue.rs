//! The I/O of the standard library and of widely used crates. Each list is separated by spaces.

use selftest_base::ty::{Ty, last_segment};
use serde::Serialize;

use crate::index::listed;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Network,
    Files,
    Processes,
    Database,
    Clock,
    Random,
    Id,
}

impl Kind {
    pub fn doing(self) -> &'static str {
        match self {
            Kind::Network => "uses the network",
            Kind::Files => "uses files",
            Kind::Processes => "runs a process",
            Kind::Database => "uses a database",
            Kind::Clock => "reads the clock",
            Kind::Random => "draws random numbers",
            Kind::Id => "makes an id",
        }
    }
}

/// A family of types through which a program reaches the outside.
#[derive(Debug, PartialEq, Eq)]
pub struct Resource {
    pub kind: Kind,
    crates: &'static str,
    /// The types that a program keeps: connections, pools and clients.
    handles: &'static str,
    /// The other types, and traits.
    others: &'static str,
    /// The methods that do the I/O, or `*` for all.
    methods: &'static str,
    /// The functions that do I/O to make one.
    openers: &'static str,
    /// The functions that make one without.
    builders: &'static str,
}

const RUNTIMES: &str = "std tokio async_std smol fs_err";

const STREAM: &str = "accept bytes copy fill_buf flush incoming lines metadata next_entry \
    next_line peek read read_buf read_exact read_line read_to_end read_to_string read_u8 read_u16 \
    read_u32 read_u64 read_until recv recv_from rewind seek send send_to set_len shutdown sync_all \
    sync_data try_read try_write write write_all write_all_buf write_buf write_fmt write_u8 \
    write_u16 write_u32 write_u64 write_vectored open connect next append create create_new \
    truncate set_permissions";

const SQL: &str = "acquire batch_execute begin commit connect connect_with copy_in copy_out execute \
    execute_batch fetch fetch_all fetch_one fetch_optional first get_result get_results insert \
    interact load pragma_update prepare prepare_cached query query_and_then query_map query_one \
    query_opt query_raw query_row rollback simple_query transaction";

const RESOURCES: &[Resource] = &[
    Resource {
        kind: Kind::Network,
        crates: RUNTIMES,
        handles: "TcpListener TcpStream UdpSocket UnixDatagram UnixListener UnixStream",
        others: "OwnedReadHalf OwnedWriteHalf TcpSocket",
        methods: STREAM,
        openers: "bind connect connect_timeout lookup_host",
        builders: "",
    },
    Resource {
        kind: Kind::Files,
        crates: RUNTIMES,
        handles: "",
        others: "DirBuilder File OpenOptions ReadDir Stdin",
        methods: STREAM,
        openers: "create create_new open",
        builders: "stdin",
    },
    Resource {
        kind: Kind::Processes,
        crates: RUNTIMES,
        handles: "",
        others: "Child Command",
        methods: "exec kill output spawn status try_wait wait wait_with_output",
        openers: "",
        builders: "",
    },
    Resource {
        kind: Kind::Network,
        crates: "reqwest reqwest_middleware",
        handles: "Client ClientWithMiddleware",
        others: "ClientBuilder RequestBuilder",
        methods: "execute send",
        openers: "get",
        builders: "",
    },
    Resource {
        kind: Kind::Network,
        crates: "hyper hyper_util",
        handles: "Client SendRequest",
        others: "",
        methods: "get request send_request",
        openers: "handshake",
        builders: "",
    },
    Resource {
        kind: Kind::Network,
        crates: "ureq",
        handles: "Agent",
        others: "AgentBuilder Request RequestBuilder",
        methods: "call run send send_bytes send_empty send_form send_json send_string",
        openers: "run",
        builders: "agent delete get head patch post put request",
    },
    Resource {
        kind: Kind::Network,
        crates: "tonic",
        handles: "Channel",
        others: "Grpc",
        methods: "*",
        openers: "",
        builders: "",
    },
    Resource {
        kind: Kind::Network,
        crates: "tonic",
        handles: "",
        others: "Endpoint Server",
        methods: "connect serve serve_with_shutdown",
        openers: "",
        builders: "",
    },
    // It has no throwaway form, so it is treated as any other server.
    Resource {
        kind: Kind::Network,
        crates: "redis deadpool_redis",
        handles: "Connection ConnectionManager MultiplexedConnection Pool",
        others: "AsyncCommands Commands ConnectionLike",
        methods: "*",
        openers: "",
        builders: "",
    },
    Resource {
        kind: Kind::Network,
        crates: "redis",
        handles: "Client",
        others: "Cmd Pipeline",
        methods: "exec exec_async get_async_connection get_connection get_connection_manager \
            get_multiplexed_async_connection query query_async",
        openers: "",
        builders: "cmd pipe",
    },
    Resource {
        kind: Kind::Database,
        crates: "rusqlite tokio_rusqlite",
        handles: "Connection",
        others: "CachedStatement Savepoint Statement Transaction",
        methods: SQL,
        openers: "open open_with_flags",
        builders: "open_in_memory",
    },
    Resource {
        kind: Kind::Database,
        crates: "sqlx",
        handles: "AnyPool MySqlConnection MySqlPool PgConnection PgPool Pool SqliteConnection SqlitePool",
        others: "Acquire Executor MySqlPoolOptions PgExecutor PgPoolOptions PoolConnection PoolOptions \
            QueryBuilder SqliteExecutor SqlitePoolOptions Transaction",
        methods: SQL,
        openers: "connect connect_with",
        builders: "query query_as query_scalar raw_sql",
    },
    Resource {
        kind: Kind::Database,
        crates: "diesel diesel_async",
        handles: "AsyncMysqlConnection AsyncPgConnection MysqlConnection PgConnection Pool SqliteConnection",
        others: "Connection PooledConnection",
        methods: SQL,
        openers: "establish",
        builders: "",
    },
    Resource {
        kind: Kind::Database,
        crates: "postgres tokio_postgres deadpool_postgres r2d2_postgres r2d2_sqlite bb8_postgres",
        handles: "Client Pool",
        others: "GenericClient Object PostgresConnectionManager SqliteConnectionManager Transaction",
        methods: SQL,
        openers: "connect",
        builders: "",
    },
    Resource {
        kind: Kind::Random,
        crates: "rand rand_core",
        handles: "",
        others: "OsRng ThreadRng",
        methods: "*",
        openers: "",
        builders: "",
    },
];

/// Functions that need no resource: their kind, their crates, and their names.
const FUNCTIONS: &[(Kind, &str, &str)] = &[
    (
        Kind::Clock,
        "std tokio chrono coarsetime jiff time web_time",
        "now now_local now_utc today",
    ),
    (
        Kind::Random,
        "rand",
        "fill from_entropy from_os_rng random random_bool random_range rng thread_rng",
    ),
    (
        Kind::Random,
        "rand_chacha rand_pcg rand_xoshiro",
        "from_entropy from_os_rng",
    ),
    (Kind::Random, "getrandom", "fill getrandom u32 u64"),
    (
        Kind::Random,
        "fastrand",
        "alphanumeric bool choice f32 f64 i32 i64 shuffle u8 u16 u32 u64 usize",
    ),
    (Kind::Id, "uuid", "new_v4 now_v1 now_v6 now_v7"),
    (Kind::Id, "ulid", "new"),
    (Kind::Files, "tempfile", "new tempdir tempdir_in tempfile"),
];

/// Methods of a path that ask the system.
pub const PATH_METHODS: &str = "canonicalize exists is_dir is_file is_symlink metadata read_dir read_link symlink_metadata try_exists";

/// Functions and methods of any crate that use a resource which they are given.
pub const USES_ITS_ARGUMENT: &str = "choose copy copy_bidirectional execute fetch fetch_all fetch_one \
    fetch_optional first from_reader get_result get_results load query query_async read_to_string \
    sample serve shuffle to_writer to_writer_pretty";

const DELETES: &str = "remove_dir remove_dir_all remove_file";
/// The functions and methods that change a file, but for those whose name starts with `write`.
const CHANGES: &str = "append chown create create_dir create_dir_all create_new hard_link rename \
    set_len set_permissions soft_link symlink symlink_dir symlink_file to_writer to_writer_pretty truncate";

/// What a call of this kind does to the world, unless it only looks. `opens` is as in `IoCall`.
pub fn harm(kind: Kind, name: &str, opens: bool, on: Option<&Resource>) -> Option<&'static str> {
    match kind {
        Kind::Files if listed(DELETES, name) => Some("deletes files"),
        Kind::Files => {
            let writes =
                listed(CHANGES, name) || name.starts_with("write") || (opens && name == "copy");
            writes.then_some("writes files")
        }
        // SQLite is a file or memory, and only opening it tells which.
        Kind::Database if !opens && on.is_some_and(|on| listed(on.crates, "rusqlite")) => None,
        Kind::Network | Kind::Processes | Kind::Database => Some(kind.doing()),
        Kind::Clock | Kind::Random | Kind::Id => None,
    }
}

fn crate_of(path: &str) -> &str {
    path.split("::").next().unwrap_or(path)
}

fn of_crate(path: &str) -> impl Iterator<Item = &'static Resource> {
    RESOURCES
        .iter()
        .filter(move |resource| listed(resource.crates, crate_of(path)))
}

/// Whether the tables know what the crate of this path does.
pub fn knows(path: &str) -> bool {
    of_crate(path).next().is_some()
        || FUNCTIONS
            .iter()
            .any(|(_, crates, _)| listed(crates, crate_of(path)))
}

/// The resource of a type or a trait.
pub fn resource(path: &str) -> Option<&'static Resource> {
    let name = last_segment(path);
    of_crate(path).find(|resource| listed(resource.handles, name) || listed(resource.others, name))
}

pub fn resource_of(ty: &Ty) -> Option<&'static Resource> {
    match ty {
        Ty::Impl(bounds) | Ty::Dyn(bounds) => bounds.iter().find_map(|bound| resource(&bound.path)),
        _ => resource(ty.path()?),
    }
}

pub fn is_database(ty: &Ty) -> bool {
    resource_of(ty).is_some_and(|resource| resource.kind == Kind::Database)
}

/// Whether it is a connection, a pool or a client.
pub fn is_handle(ty: &Ty) -> bool {
    ty.path().is_some_and(|path| {
        let name = last_segment(path);
        // A pool that takes any manager is known by that manager.
        resource(path).is_some_and(|resource| listed(resource.handles, name))
            || name.ends_with("ConnectionManager") && resource(path).is_some()
    })
}

/// What a call of another crate's function does, and the resource that it gives.
///
/// `owner` is the path of its type, or of its module.
pub fn function(owner: &str, name: &str) -> (Option<Kind>, Option<&'static Resource>) {
    let is_free = !last_segment(owner).starts_with(char::is_uppercase);
    let in_fs = listed(RUNTIMES, crate_of(owner)) && last_segment(owner).starts_with("fs");
    if is_free && in_fs {
        return (Some(Kind::Files), None);
    }
    let is_maker = |resource: &&Resource| {
        listed(resource.builders, name)
            || listed(resource.openers, name) && (resource.kind != Kind::Files)
    };
    let made = match is_free {
        true => of_crate(owner).find(is_maker),
        false => resource(owner),
    };
    let opened = made.filter(|made| listed(made.openers, name));
    let is_listed = |(_, crates, names): &&(Kind, &str, &str)| {
        listed(crates, crate_of(owner)) && listed(names, name)
    };
    let plain = FUNCTIONS.iter().find(is_listed).map(|(kind, ..)| *kind);
    (opened.map(|opened| opened.kind).or(plain), made)
}

impl Resource {
    /// `None` if any method may, so that only the caller can tell.
    pub fn does_io(&self, method: &str) -> Option<bool> {
        (self.methods != "*").then(|| listed(self.methods, method))
    }
}
