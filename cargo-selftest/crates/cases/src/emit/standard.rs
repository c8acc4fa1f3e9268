//! The other types of the standard library: ways to make each, with plain data in the holes.

use selftest::value::Value;
use selftest_base::ty::{Ty, last_segment};

use super::literal::{Inner, field};
use crate::case::Expr;

/// A type's path after `std::`, and the ways to make it, apart by `|`. `@` is the type's path and `T` its
/// first type argument. What follows `<-` are the types of the holes.
const WAYS: &str = r#"
&ffi::CStr = std::ffi::CStr::from_bytes_with_nul(b"apple\0").unwrap()
alloc::LayoutErr = std::alloc::Layout::from_size_align(1, 3).unwrap_err()
alloc::LayoutError = std::alloc::Layout::from_size_align(1, 3).unwrap_err()
alloc::Layout = @::new::<u32>() | @::new::<[u8; 3]>()
any::TypeId = @::of::<u8>() | @::of::<i32>()
array::TryFromSliceError = <[u8; 1] as std::convert::TryFrom<&[u8]>>::try_from(&[]).unwrap_err()
cell::OnceCell = @::<T>::new() | @::from($0) <- T
cell::UnsafeCell = @::new($0) <- T
char::ParseCharError = "".parse::<char>().unwrap_err()
cmp::Ordering = @::Less | @::Equal | @::Greater
collections::TryReserveError = Vec::<u8>::new().try_reserve(usize::MAX).unwrap_err()
env::VarError = @::NotPresent
ffi::NulError = std::ffi::CString::new("\0").unwrap_err()
fmt::Alignment = @::Left | @::Right | @::Center
fmt::Arguments = format_args!("apple")
hash::BuildHasherDefault = @::<T>::default()
io::BufReader = @::new($0) <- T
io::BufWriter = @::new($0) <- T
io::Empty = std::io::empty()
io::Error = @::new(std::io::ErrorKind::InvalidData, $0) <- std::string::String | @::from(std::io::ErrorKind::NotFound) | @::from(std::io::ErrorKind::UnexpectedEof)
io::ErrorKind = @::NotFound | @::InvalidData | @::UnexpectedEof | @::WouldBlock | @::Other
io::IoSlice = @::new($0) <- &[u8]
io::LineWriter = @::new($0) <- T
io::Repeat = std::io::repeat($0) <- u8
io::SeekFrom = @::Start($0) <- u64 | @::Current($0) <- i64 | @::End($0) <- i64
io::Sink = std::io::sink()
io::Take = std::io::Read::take($0, $1) <- T, u64
iter::Empty = std::iter::empty::<T>()
iter::Filter = $0.filter(|_| true) <- T
iter::Once = std::iter::once($0) <- T
iter::Peekable = $0.peekable() <- T
mem::ManuallyDrop = @::new($0) <- T
mem::MaybeUninit = @::new($0) <- T
net::AddrParseError = "".parse::<std::net::IpAddr>().unwrap_err()
net::Ipv6Addr = @::new(0x2001, 0xdb8, 0, 0, 0, 0, 0, $0) <- u16 | @::LOCALHOST | @::from($0) <- u128
net::Shutdown = @::Read | @::Write | @::Both
net::SocketAddrV6 = @::new($0, $1, 0, 0) <- std::net::Ipv6Addr, u16
num::FpCategory = @::Normal | @::Nan | @::Infinite | @::Zero | @::Subnormal
num::IntErrorKind = @::Empty | @::InvalidDigit | @::PosOverflow
num::ParseFloatError = "x".parse::<f64>().unwrap_err()
num::ParseIntError = "x".parse::<u8>().unwrap_err() | "256".parse::<u8>().unwrap_err()
num::TryFromIntError = <u8 as std::convert::TryFrom<u16>>::try_from(256).unwrap_err()
ops::Bound = @::Included($0) <- T | @::Excluded($0) <- T | @::<T>::Unbounded
ops::ControlFlow = @::Break($0) <- T
panic::AssertUnwindSafe = @($0) <- T
pin::Pin = @::new($0) <- T
process::ExitCode = @::SUCCESS | @::from($0) <- u8
rc::Weak = @::<T>::new()
str::CharIndices = $0.char_indices() <- &str
str::Bytes = $0.bytes() <- &str
str::Lines = $0.lines() <- &str
str::ParseBoolError = "".parse::<bool>().unwrap_err()
str::SplitWhitespace = $0.split_whitespace() <- &str
str::Utf8Error = String::from_utf8(vec![0xff]).unwrap_err().utf8_error()
string::FromUtf16Error = String::from_utf16(&[0xd800]).unwrap_err()
string::FromUtf8Error = String::from_utf8(vec![0xff]).unwrap_err()
sync::Barrier = @::new(1)
sync::Condvar = @::new()
sync::Once = @::new()
sync::OnceLock = @::<T>::new() | @::from($0) <- T
sync::PoisonError = @::new($0) <- T
sync::Weak = @::<T>::new()
sync::atomic::Ordering = @::SeqCst | @::Relaxed
sync::mpsc::Receiver = std::sync::mpsc::channel::<T>().1
sync::mpsc::RecvError = @
sync::mpsc::RecvTimeoutError = @::Timeout | @::Disconnected
sync::mpsc::SendError = @($0) <- T
sync::mpsc::Sender = std::sync::mpsc::channel::<T>().0
sync::mpsc::SyncSender = std::sync::mpsc::sync_channel::<T>(1).0
sync::mpsc::TryRecvError = @::Empty | @::Disconnected
task::Context = @::from_waker(std::task::Waker::noop())
task::Poll = @::Ready($0) <- T | @::<T>::Pending
task::Waker = std::task::Waker::noop().clone()
time::Instant = @::now()
time::SystemTimeError = std::time::UNIX_EPOCH.duration_since(std::time::UNIX_EPOCH + std::time::Duration::from_secs(1)).unwrap_err()
"#;

/// The same for what stands in for a data format.
const SERDE_WAYS: &str = r#"
serde::de::value::StringDeserializer = serde::de::IntoDeserializer::<serde::de::value::Error>::into_deserializer($0) <- std::string::String
serde_json::Value = @::from($0) <- &str | @::from($0) <- i64 | @::Null
serde_json::value::Serializer = @
"#;

fn ways(ty: &Ty) -> Option<Vec<&'static str>> {
    let borrow = if ty.is_ref() { "&" } else { "" };
    let path = ty.peeled().path()?;
    let (table, key) = match path.strip_prefix("std::") {
        Some(key) => (WAYS, key),
        None => (SERDE_WAYS, path),
    };
    let start = format!("{borrow}{key} = ");
    let found = table.lines().find_map(|line| line.strip_prefix(&start))?;
    Some(found.split(" | ").collect())
}

/// `payload` is for the first hole, and the others are made up.
fn written(way: &str, ty: &Ty, payload: &Value, inner: &mut Inner) -> Option<Expr> {
    let (rust, holes) = way.split_once(" <- ").unwrap_or((way, ""));
    let first = ty.type_args().first().copied();
    let values = std::iter::once(payload).chain(std::iter::repeat(&Value::Opaque));
    let args = holes
        .split(", ")
        .filter(|hole| !hole.is_empty())
        .zip(values)
        .map(|(hole, value)| match hole {
            "T" => inner(first?, value, true),
            _ => inner(&Ty::parse(hole), value, true),
        });
    let args: Vec<Expr> = args.collect::<Option<_>>()?;
    let argument = format!("<{}>", first.map(Ty::to_string).unwrap_or_default());
    let rust = rust
        .replace('@', ty.peeled().path()?)
        .replace("<T>", &argument);
    Some(Expr::form(rust, args))
}

/// One of the ways to make the type, which `choice` picks.
pub fn made_up(ty: &Ty, choice: usize, inner: &mut Inner) -> Option<Expr> {
    let ways = ways(ty)?;
    written(ways[choice % ways.len()], ty, &Value::Opaque, inner)
}

/// The variant that was recorded, if the type is one of the enums.
pub fn recorded(ty: &Ty, value: &Value, inner: &mut Inner) -> Option<Expr> {
    let Value::Record { name, .. } = value.content() else {
        return None;
    };
    let is_it = |way: &&str| {
        way.starts_with("@::") && way.split('(').next().map(last_segment) == Some(name)
    };
    let way = ways(ty)?.into_iter().find(is_it)?;
    written(way, ty, field(value, "0").unwrap_or(&Value::Opaque), inner)
}
