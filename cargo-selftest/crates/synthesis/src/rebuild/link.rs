//! Follows objects through a process's calls: which call made each, and which changed it.

use std::cell::RefCell;
use std::cmp::Ordering;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::sync::Arc;

use selftest::recording::{Call, Outcome, Signature};
use selftest::value::{Object, Value};
use selftest_base::ty::Ty;
use selftest_cases::emit::instance::Instance;
use selftest_cases::subject::Subject;

use super::journal::{Journal, SharedState};
use super::objects::{Birth, Change, Hop, Moment, Nature, ObjectId, Objects, is_complete};
use super::outgoing::Outgoing;

/// Once this many objects are tracked, they are all forgotten, to bound the memory.
const MOST_OBJECTS: usize = 30_000;
const MOST_WAITING: usize = 10_000;
/// An object that took more calls than this to make is treated as if nobody made it.
const DEEPEST_BIRTH: usize = 200;
/// How many ways to make each type are remembered.
const KNOWN_WAYS: usize = 24;

/// A recorded call whose objects are known.
#[derive(Clone)]
pub struct Played {
    pub instance: Rc<Instance>,
    /// Each object's `address` is replaced by its [`ObjectId`].
    pub args: Vec<Value>,
    pub result: Value,
    pub start: u64,
    pub end: u64,
    /// The start of the call that made it.
    pub parent: Option<u64>,
    /// What it shares with other callers, if it is in the journal.
    pub shared_state: Option<SharedState>,
    pub panicked: bool,
    /// Its future was dropped before it was ready.
    pub was_cancelled: bool,
    /// About how many calls lead up to it, itself included.
    pub depth: usize,
    pub outgoing: Outgoing,
}

impl Played {
    /// A call that no recording made, so it has no result and no past.
    pub fn unrecorded(instance: Rc<Instance>, args: Vec<Value>) -> Played {
        Played {
            instance,
            args,
            result: Value::Opaque,
            start: 0,
            end: 0,
            parent: None,
            shared_state: None,
            panicked: false,
            was_cancelled: false,
            depth: 1,
            outgoing: Outgoing::default(),
        }
    }

    /// Orders calls by their arguments and function. Their time is ignored, since tests run in any
    /// order.
    fn order(&self, other: &Played) -> Ordering {
        let [own, others] = [self, other].map(|played| played.args.iter().map(Value::content));
        own.cmp(others)
            .then(self.instance.function.cmp(&other.instance.function))
    }

    /// Calls that overlap are replayed in the order in which they ended. See [`Change::time`].
    pub fn time(&self) -> u64 {
        2 * self.end
    }
}

/// The objects in an argument, not counting those inside another object.
pub fn objects_in(value: &Value) -> Vec<&Object> {
    match value {
        Value::Object(object) => vec![object],
        other => other.children().flat_map(objects_in).collect(),
    }
}

pub struct Linker<'a> {
    pub subject: &'a Subject,
    pub objects: Objects,
    pub journal: Journal,
    has_disposables: bool,
    /// For each type, calls that made one out of plain data alone. These outlive their process.
    pub known_ways: BTreeMap<Ty, Vec<Birth>>,
    instances: HashMap<Arc<Signature>, Option<Rc<Instance>>>,
    /// The instance at which each constructor makes a type. Choosing one takes longer than the rest of a draft.
    makers: RefCell<HashMap<(usize, Ty), Rc<Instance>>>,
    /// Spares a loop the hashing of its signature.
    latest: Option<(Arc<Signature>, Option<Rc<Instance>>)>,
    types: HashMap<String, (Ty, Nature)>,
    /// Calls whose caller has not ended yet, by that caller.
    waiting: BTreeMap<u64, Vec<Call>>,
    /// For each thread, the latest reference to plain data that a call returned, by its address.
    lent_data: HashMap<u64, (u64, ObjectId)>,
}

impl<'a> Linker<'a> {
    pub fn new(subject: &'a Subject) -> Linker<'a> {
        Linker {
            subject,
            objects: Objects::default(),
            journal: Journal::default(),
            has_disposables: subject
                .index
                .functions
                .iter()
                .any(|function| function.options.is_disposable),
            known_ways: BTreeMap::new(),
            instances: HashMap::new(),
            makers: RefCell::default(),
            latest: None,
            types: HashMap::new(),
            waiting: BTreeMap::new(),
            lent_data: HashMap::new(),
        }
    }

    /// The instance at which the function at `position` gives a `ty`.
    pub fn maker(&self, position: usize, ty: &Ty) -> Rc<Instance> {
        let made = self.subject.index.functions[position].success_type();
        let fitting = || Rc::new(Instance::fitting(self.subject, position, Some((made, ty))));
        Rc::clone(
            self.makers
                .borrow_mut()
                .entry((position, ty.clone()))
                .or_insert_with(fitting),
        )
    }

    /// Returns the calls that are now complete. Their objects are valid until the next call.
    pub fn feed(&mut self, call: Call) -> Vec<Rc<Played>> {
        let mut played = Vec::new();
        match call.parent {
            Some(parent) => {
                let siblings = self.waiting.entry(parent).or_default();
                siblings.push(call);
                // Its caller is a server's main loop, or the like.
                if siblings.len() > MOST_WAITING {
                    for orphan in std::mem::take(siblings) {
                        self.link(orphan, None, &mut played);
                    }
                }
            }
            None => {
                if self.objects.all.len() > MOST_OBJECTS {
                    self.forget_objects();
                }
                self.link(call, None, &mut played);
            }
        }
        played
    }

    /// Returns the calls whose caller never ended, such as a server's main loop.
    pub fn end_process(&mut self) -> Vec<Rc<Played>> {
        let mut played = Vec::new();
        while let Some((_, orphans)) = self.waiting.pop_first() {
            for call in orphans {
                self.link(call, None, &mut played);
            }
        }
        played
    }

    pub fn forget_objects(&mut self) {
        (self.objects, self.lent_data, self.journal) = Default::default();
    }

    fn instance(&mut self, signature: &Arc<Signature>) -> Option<Rc<Instance>> {
        if let Some((_, instance)) = self
            .latest
            .as_ref()
            .filter(|(latest, _)| Arc::ptr_eq(latest, signature))
        {
            return instance.clone();
        }
        let subject = self.subject;
        let resolve = || {
            let fits = |&position: &usize| {
                subject.index.functions[position].params.len() == signature.params.len()
            };
            Some(Rc::new(Instance::recorded(
                subject,
                subject.locate(signature).filter(fits)?,
                signature,
            )))
        };
        let instance = self
            .instances
            .entry(Arc::clone(signature))
            .or_insert_with(resolve);
        self.latest = Some((Arc::clone(signature), instance.clone()));
        instance.clone()
    }

    fn type_of(&mut self, object: &Object) -> &(Ty, Nature) {
        if !self.types.contains_key(&object.type_name) {
            let ty = self.subject.canonical(&object.type_name);
            let definition = self.subject.index.type_def(&ty);
            let variants = definition
                .filter(|found| !found.is_enum)
                .into_iter()
                .flat_map(|found| &found.variants);
            let fields = variants
                .flat_map(|variant| self.subject.visible_fields(&ty, variant, &Some(Vec::new())));
            let mut assignable: Vec<String> = fields.map(|(name, _)| name.to_owned()).collect();
            // With every field public, a literal says it better, and any two values would pass for one.
            if definition.is_some_and(|found| {
                found
                    .variants
                    .iter()
                    .all(|variant| variant.fields.len() == assignable.len())
            }) {
                assignable.clear();
            }
            let nature = Nature {
                shared_mutable: self.subject.is_shared_mutable(&ty),
                assignable,
            };
            self.types.insert(object.type_name.clone(), (ty, nature));
        }
        &self.types[&object.type_name]
    }

    /// Returns the external calls that `call` led to. `inside` is the outermost call around it,
    /// with the objects that the outermost call was given.
    fn link(
        &mut self,
        mut call: Call,
        inside: Option<(u64, &[ObjectId])>,
        played: &mut Vec<Rc<Played>>,
    ) -> Outgoing {
        let children = self.waiting.remove(&call.start).unwrap_or_default();
        let mut outgoing = Outgoing::default();
        let Some(instance) = self
            .instance(&call.signature)
            .filter(|_| !call.signature.site.is_external)
        else {
            children
                .into_iter()
                .for_each(|child| outgoing.add(self.link(child, inside, played)));
            return if call.signature.site.is_external {
                Outgoing::of(call)
            } else {
                outgoing
            };
        };
        let mut moment = Moment {
            thread: call.thread,
            clock: call.start,
            inside: inside.map(|(outermost, _)| outermost),
        };
        let given = inside.map_or(&[][..], |(_, given)| given);
        let mut sighted = Vec::new();
        for (position, arg) in call.args.iter_mut().enumerate() {
            self.identify_all(arg, false, given, moment, &mut |id, address| {
                sighted.push((position, id, address))
            });
        }
        let ids: Vec<ObjectId> = sighted.iter().map(|&(_, id, _)| id).collect();
        let around = inside.unwrap_or((call.start, &ids));
        let depth_of = |id: &ObjectId| {
            let tracked = &self.objects.all[*id];
            tracked.history.len() + tracked.birth.as_ref().map_or(0, |(birth, _)| birth.depth)
        };
        let depth = 1 + ids.iter().map(depth_of).sum::<usize>();
        children
            .into_iter()
            .for_each(|child| outgoing.add(self.link(child, Some(around), played)));

        moment.clock = call.end;
        let was_cancelled = call.outcome == Outcome::Unseen
            && self.subject.index.functions[instance.function].is_async;
        let (panicked, result) = match call.outcome {
            Outcome::Returned(result) => (false, result),
            Outcome::Panicked(_) => (true, Value::Opaque),
            Outcome::Unseen => (false, Value::Opaque),
        };
        let this = Rc::new(Played {
            shared_state: self.shared_state(&instance, inside.is_none()),
            parent: call.parent,
            instance,
            args: call.args,
            result,
            start: call.start,
            end: call.end,
            panicked,
            was_cancelled,
            depth,
            outgoing: outgoing.clone(),
        });
        let lenders = self.apply_changes(&this, &sighted, &call.after, moment);
        if depth <= DEEPEST_BIRTH {
            let first_born = self.objects.all.len();
            self.note_births(
                &this,
                &this.result,
                &mut Vec::new(),
                None,
                (&sighted, &lenders),
                moment,
            );
            self.tie_shared_objects(&this.instance, first_born, &sighted);
        }
        if this.shared_state.is_some() {
            let params = &self.subject.index.functions[this.instance.function].params;
            self.journal
                .add(&this, params.iter().map(|param| param.name.as_str()));
        }
        played.push(this);
        outgoing
    }

    /// Makes the objects that a call gave birth to depend on each other and on its shared
    /// arguments, as the two ends of a channel do, or a handle and what it was taken from.
    fn tie_shared_objects(
        &mut self,
        instance: &Instance,
        first_born: usize,
        sighted: &[(usize, ObjectId, u64)],
    ) {
        if !instance
            .result
            .any(&|part| self.subject.is_shared_mutable(part))
        {
            return;
        }
        let born = first_born..self.objects.all.len();
        let is_shared =
            |position: usize| self.subject.is_shared_mutable(&instance.params[position]);
        let sources = sighted
            .iter()
            .filter(|(position, ..)| is_shared(*position) && instance.params[*position].is_ref());
        let family: Vec<ObjectId> = born.clone().chain(sources.map(|&(_, id, _)| id)).collect();
        for &id in family.iter().filter(|id| born.contains(id)) {
            self.objects.all[id]
                .lenders
                .extend(family.iter().filter(|&&other| other != id));
        }
    }

    fn shared_state(&self, instance: &Instance, is_outermost: bool) -> Option<SharedState> {
        let is_disposable = |ty: &Ty| ty.any(&|part| self.subject.disposable(part).is_some());
        if self.has_disposables && instance.params.iter().any(is_disposable) {
            return is_outermost.then_some(SharedState::Disposable);
        }
        if let Some(state) =
            selftest_source::axum::state(&instance.params).filter(|state| !state.is_data())
        {
            return is_outermost.then(|| SharedState::Handle(state.clone()));
        }
        let has_receiver = self.subject.index.functions[instance.function].has_receiver();
        let receiver = instance.params.first().filter(|_| has_receiver)?.pointee();
        let is_handle =
            self.subject.is_shared_mutable(receiver) && self.subject.implements(receiver, "Clone");
        is_handle.then(|| SharedState::Handle(receiver.clone()))
    }

    fn identify_all(
        &mut self,
        value: &mut Value,
        is_placed: bool,
        given: &[ObjectId],
        moment: Moment,
        found: &mut dyn FnMut(ObjectId, u64),
    ) {
        match value {
            Value::Object(sighting) => {
                let id = self.identify(sighting, is_placed, given, moment);
                found(id, std::mem::replace(&mut sighting.address, id as u64));
            }
            Value::Ref { address, target } => match self.lent_data.get(&moment.thread) {
                Some(&(lent, id))
                    if lent == *address && self.objects.all[id].first.content() == &**target =>
                {
                    **target = Value::Object(Box::new(plain_object(id as u64, target)));
                }
                _ => self.identify_all(target, true, given, moment, found),
            },
            other => other
                .children_mut()
                .for_each(|child| self.identify_all(child, is_placed, given, moment, found)),
        }
    }

    fn identify(
        &mut self,
        sighting: &Object,
        is_placed: bool,
        given: &[ObjectId],
        moment: Moment,
    ) -> ObjectId {
        // The caller is in the middle of using it, so its looks say nothing.
        if let Some(id) = self
            .objects
            .at_address(sighting)
            .filter(|id| given.contains(id))
        {
            return id;
        }
        let nature = self.type_of(sighting).1.clone();
        let Some((id, assignments)) = self.objects.identify(sighting, &nature, moment) else {
            return self.objects.add(sighting, is_placed, moment);
        };
        if self.objects.all[id].local_to == moment.inside {
            for (field, value) in assignments {
                self.objects.all[id].history.push(Change::Assign {
                    at: moment.clock,
                    field,
                    value,
                });
            }
            self.objects.update(id, sighting, is_placed, moment);
        }
        id
    }

    /// Adds the call to the history of what it may have changed, and returns those objects.
    fn apply_changes(
        &mut self,
        this: &Rc<Played>,
        sighted: &[(usize, ObjectId, u64)],
        after: &[(usize, Value)],
        moment: Moment,
    ) -> Vec<ObjectId> {
        let mut changed = Vec::new();
        for &(position, id, address) in sighted {
            // What a nested call does to its caller's objects is replayed by replaying the caller.
            if self.objects.all[id].local_to != moment.inside {
                continue;
            }
            let param = &this.instance.params[position];
            let is_lent_mutably = param.any(&|part| matches!(part, Ty::Ref { mutable: true, .. }));
            let holds_loan = !param.is_ref() && !self.objects.all[id].lenders.is_empty();
            let mut afterwards = after
                .iter()
                .filter(|(found, _)| *found == position)
                .flat_map(|(_, value)| objects_in(value));
            let afterwards = afterwards.find(|sighting| sighting.address == address);
            let before = objects_in(&this.args[position])
                .into_iter()
                .find(|sighting| sighting.address == id as u64);
            let is_unchanged = before.zip(afterwards).is_some_and(|(before, after)| {
                before.view == after.view && is_complete(&after.view)
            });
            // A hand-written `Debug` may leave out what changed.
            let is_known_unchanged = is_unchanged
                && self.subject.derives(param.pointee(), "Debug")
                && !this.instance.result.may_borrow();
            if is_lent_mutably
                || holds_loan
                || (self.subject.is_shared_mutable(param) && !is_known_unchanged)
            {
                changed.extend(self.objects.all[id].lenders.iter().copied().chain([id]));
                if !this.panicked {
                    self.objects.note_change(id, &Change::Call(Rc::clone(this)));
                }
            }
            match afterwards {
                Some(sighting) => self.objects.update(id, sighting, true, moment),
                None if is_lent_mutably => self.objects.forget_state(id),
                None => {}
            }
        }
        changed
    }

    fn note_births(
        &mut self,
        this: &Rc<Played>,
        value: &Value,
        path: &mut Vec<Hop>,
        referenced_at: Option<u64>,
        (sighted, lenders): (&[(usize, ObjectId, u64)], &[ObjectId]),
        moment: Moment,
    ) {
        let mut descend = |linker: &mut Self, hop: Hop, inner: &Value| {
            path.push(hop);
            linker.note_births(this, inner, path, referenced_at, (sighted, lenders), moment);
            path.pop();
        };
        let id = match (value, referenced_at) {
            (Value::Ref { address, target }, _) => {
                return self.note_births(
                    this,
                    target,
                    path,
                    Some(*address),
                    (sighted, lenders),
                    moment,
                );
            }
            (Value::Record { name, fields }, _) => {
                return fields
                    .iter()
                    .take(1)
                    .for_each(|(_, inner)| descend(self, Hop::Variant(name.clone()), inner));
            }
            (Value::Tuple(parts) | Value::Seq(parts), _) => {
                return parts
                    .iter()
                    .take(4)
                    .enumerate()
                    .for_each(|(position, inner)| descend(self, Hop::Position(position), inner));
            }
            // A setter that returns its receiver.
            (Value::Object(_), Some(address))
                if sighted.iter().any(|&(.., given)| given == address)
                    && this.instance.params.first() == Some(&this.instance.result) =>
            {
                return;
            }
            (Value::Object(sighting), _) => {
                if sighted.is_empty() && referenced_at.is_none() {
                    let ty = self.type_of(sighting).0.clone();
                    let ways = self.known_ways.entry(ty).or_default();
                    if let Err(at) = ways.binary_search_by(|(way, _)| way.order(this)) {
                        ways.insert(at, (Rc::clone(this), path.clone()));
                        ways.truncate(KNOWN_WAYS);
                    }
                }
                self.objects.add(sighting, referenced_at.is_some(), moment)
            }
            (plain, Some(address)) if moment.inside.is_none() && !sighted.is_empty() => {
                let id = self
                    .objects
                    .add(&plain_object(address, plain), false, moment);
                self.lent_data.insert(moment.thread, (address, id));
                id
            }
            _ => return,
        };
        let tracked = &mut self.objects.all[id];
        tracked.birth = Some((Rc::clone(this), path.clone()));
        if this.instance.result.may_borrow() {
            tracked.lenders = lenders.to_vec();
        }
    }
}

/// Plain data whose address matters, since a call was given the very reference that another returned.
fn plain_object(address: u64, view: &Value) -> Object {
    Object {
        type_name: String::new(),
        address,
        print: Vec::new(),
        view: view.clone(),
        serialized: None,
    }
}
