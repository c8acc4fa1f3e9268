//! Lets the cases of a disposable fixture reach the throwaway servers that the settings name, and no other.

use std::net::SocketAddr;

use libc::*;

use super::syscalls::{Permission, read_memory, read_path};

/// What the C library reads to look up a host or a user.
pub const NAME_FILES: [&str; 6] = [
    "/etc/gai.conf",
    "/etc/host.conf",
    "/etc/hosts",
    "/etc/nsswitch.conf",
    "/etc/passwd",
    "/etc/resolv.conf",
];
/// Where clients look for defaults, and do without.
const DEFAULTS: [&str; 3] = ["/.pgpass", "/.s.PGSQL.", "/nscd/socket"];

/// `None` for a call that has nothing to do with reaching those servers.
#[expect(non_upper_case_globals, reason = "the names are libc's")]
pub fn permission(
    servers: &[SocketAddr],
    thread: u32,
    call: c_long,
    args: [u64; 6],
) -> Option<Permission> {
    let is_default = |path: &str| DEFAULTS.iter().any(|part| path.contains(part));
    match call {
        _ if servers.is_empty() => None,
        SYS_socket if args[0] as c_int == AF_NETLINK => Some(Permission::Overlooked),
        SYS_socket | SYS_getsockname | SYS_getpeername => Some(Permission::Granted),
        SYS_connect => {
            let bytes = read_memory(thread, args[1]);
            match selftest_runner::socket_address(&bytes) {
                // Connecting to port 0 sends nothing. It is how the C library ranks a host's addresses.
                Some(address) => (servers.contains(&address) || address.port() == 0)
                    .then_some(Permission::Granted),
                None => {
                    is_default(&read_path(thread, args[1] + 2)).then_some(Permission::Overlooked)
                }
            }
        }
        // Without an address of its own, a message goes where the socket was let connect.
        SYS_sendmsg => read_memory(thread, args[1])
            .starts_with(&[0; size_of::<usize>()])
            .then_some(Permission::Granted),
        SYS_openat | SYS_newfstatat | SYS_statx => {
            is_default(&read_path(thread, args[1])).then_some(Permission::Overlooked)
        }
        _ => None,
    }
}
