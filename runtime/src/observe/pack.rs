//! The cheap way to observe an object, for one that is within every limit and has no secret or personal data.

use std::fmt::Debug;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use super::serialize::ToValue;
use super::{MAX_TEXT_BYTES, Observer, Subject, format, mirror, print};
use crate::recording::Output;
use crate::recording::packed::form;
use crate::secrets::find::debug_tells;
use crate::value::{Packed, Value};

/// Whether a type's `Serialize` can stand for its `Debug`. The policy goes by names and may be out
/// of date, so the first value is observed in both ways.
pub(super) struct Mirror(AtomicU8);

const USUAL_BYTES: usize = 256;

const NO: u8 = 0;
const UNTRIED: u8 = 1;
const PROVEN: u8 = 2;

impl Mirror {
    pub fn new(is_listed: bool) -> Mirror {
        Mirror(AtomicU8::new(if is_listed { UNTRIED } else { NO }))
    }

    pub fn is_untried(&self) -> bool {
        self.0.load(Relaxed) == UNTRIED
    }

    #[inline]
    pub fn is_proven(&self) -> bool {
        self.0.load(Relaxed) == PROVEN
    }

    pub fn judge(&self, mut packed: Value, object: &Value) {
        packed.unpack();
        self.0
            .store(if packed == *object { PROVEN } else { NO }, Relaxed);
    }
}

impl Observer {
    #[inline(always)]
    fn begin_packed(&self, subject: Subject, form: u8, out: &mut Output) -> usize {
        out.identity(
            subject.address.addr() as u64,
            print::of(subject, self.types.print_key),
        );
        out.byte(form).0.len()
    }

    /// The view starts at `start`.
    #[inline(always)]
    fn end_packed(
        &mut self,
        subject: Subject,
        (Output(bytes), start): (Output, usize),
        nodes: usize,
        has_lists: bool,
    ) -> Option<Packed> {
        self.viewed_nodes += nodes;
        let fits = nodes < self.budget.nodes && bytes.len() <= MAX_TEXT_BYTES;
        fits.then(|| {
            self.budget.nodes -= nodes;
            Packed {
                type_name: subject.type_name,
                bytes,
                view_start: start as u8,
                clean_at: None,
                has_lists,
                address: subject.address.addr() as u64,
                is_referred_to: false,
            }
        })
    }

    #[inline(always)]
    pub(super) fn pack_mirror(&mut self, subject: Subject, value: &dyn ToValue) -> Option<Packed> {
        // Its texts are searched as they pass, which saves searching its names too.
        let version = self.secrets.version();
        let mut writer = mirror::Writer::new(
            Output(Vec::with_capacity(USUAL_BYTES)),
            self.budget.nodes,
            self.secrets,
        );
        let start = self.begin_packed(subject, form::MIRROR, &mut writer.out);
        writer.write(value)?;
        Some(Packed {
            clean_at: (writer.is_clean && !writer.has_lists).then_some(version),
            ..self.end_packed(subject, (writer.out, start), writer.nodes, writer.has_lists)?
        })
    }

    /// An ordinary object, if it cannot be packed.
    pub(super) fn pack_debug(&mut self, subject: Subject, value: &dyn Debug) -> Value {
        let text = match format::written(format_args!("{value:?}")) {
            Ok(text) => text,
            Err(instead) => return self.object(subject, instead, None),
        };
        let mut out = Output(Vec::with_capacity(USUAL_BYTES));
        let start = self.begin_packed(subject, form::DEBUG, &mut out);
        out.0.extend_from_slice(text.as_bytes());
        let nodes = text
            .bytes()
            .filter(|byte| matches!(byte, b',' | b'(' | b'[' | b'{'))
            .count();
        (!debug_tells(&text))
            .then(|| self.end_packed(subject, (out, start), nodes, false))
            .flatten()
            .map(Value::Packed)
            .unwrap_or_else(|| {
                let view = format::pruned(Value::from_debug(&text), &mut self.budget);
                self.object(subject, view, None)
            })
    }
}
