//! The provider's state: made as a test would make it, with its constants marked as state.

use selftest_base::ty::Ty;
use selftest_base::ty::shape::{OPTION, RESULT};
use selftest_cases::case::Scope;
use selftest_source::erased::Type;
use selftest_source::index::Role;
use selftest_symbolic::machine::{Flow, Machine, convert};
use selftest_symbolic::observed::observe;
use selftest_symbolic::setup;
use selftest_symbolic::setup::Plan;
use selftest_symbolic::value::{Cell, Val};
use selftest_symbolic::world::interior;
use selftest_synthesis::rebuild::Argument;
use selftest_synthesis::rebuild::exchange::Build;

/// For a state that no fixture's parameters describe.
const MOST_CHANGES: usize = 2;
/// Shared pointers can form a circle.
const DEEPEST: usize = 12;

pub(super) fn state(
    machine: &mut Machine,
    name: &str,
    ty: &Ty,
    scope: &Scope,
) -> Flow<(Val, Build)> {
    let (world, own) = (machine.world, Type::of(ty));
    let mut makers = setup::constructors(machine, ty, scope);
    makers
        .retain(|maker| maker.result == *ty || maker.result.inside(&[OPTION, RESULT]) == Some(ty));
    let is_described = makers.iter().any(|maker| {
        world.function(maker.function).role == Role::Fixture && !maker.params.is_empty()
    });
    let is_wrapper = own.name() == "Rc" || interior(&own).is_some();
    if !makers.is_empty() {
        machine.most_changes = if is_described { 0 } else { MOST_CHANGES };
        let (value, argument) = setup::made(machine, name, ty, makers, Plan::new(scope))?;
        Ok((value, Build::Argument(argument)))
    } else if let (true, Some(path), [inner]) = (is_wrapper, ty.path(), &ty.type_args()[..]) {
        let (value, build) = state(machine, name, inner, scope)?;
        let value = if own.name() == "Rc" {
            Val::Shared(value.cell())
        } else {
            Val::guarded(&own, value)
        };
        Ok((
            value,
            Build::Wrapped(path.to_owned(), (*inner).clone(), build.into()),
        ))
    } else if world.subject.derives(ty, "Default") {
        let value = convert::default_of(machine, &own);
        Ok((machine.absorb(value)?, Build::Default))
    } else {
        let value = machine.input(name, &own)?;
        let given = Argument::Given(observe(&value));
        Ok((value, Build::Argument(given)))
    }
}

/// Marks each constant that is state: one in a collection or a cell, or in a field that the crate
/// assigns to. Any other is a setting. With `is_freed`, all that is state becomes an input.
pub(super) fn mark_state(
    machine: &mut Machine,
    place: &Cell,
    name: &str,
    is_state: bool,
    is_freed: bool,
) -> Flow<()> {
    let value = place.get();
    match &value {
        _ if name.matches(['.', '[']).count() > DEEPEST => {}
        Val::Ref(target) | Val::Shared(target) => {
            mark_state(machine, target, &format!("{name}.*"), is_state, is_freed)?
        }
        Val::Record(record) => {
            let is_cell =
                record.is("Interior") && !matches!(record.fields[0].get(), Val::Record(_));
            for (at, cell) in record.fields.iter().enumerate() {
                let declared = record.shape.variants[record.variant].fields.get(at);
                let field = declared.map_or(at.to_string(), |(field, _)| field.clone());
                let is_changed = !record.shape.is_standard
                    && machine.world.program.changed_fields.contains(&field);
                mark_state(
                    machine,
                    cell,
                    &format!("{name}.{field}"),
                    is_state || is_cell || is_changed,
                    is_freed,
                )?;
            }
        }
        Val::Scalar(_) | Val::Open(..) | Val::Text(_) if !is_state => {}
        Val::Scalar(_) | Val::Open(..) | Val::Text(_) | Val::List(_) if is_freed => {
            place.set(machine.input(name, &machine.types.type_of(&value))?);
        }
        Val::Scalar(_) | Val::Open(..) => {
            _ = place.set(machine.types.scalar(&value)?.marked(name).into())
        }
        Val::Text(text) => _ = place.set(text.marked(name).into()),
        Val::List(list) => {
            let items = list.borrow().items.clone();
            for (at, item) in items.iter().enumerate() {
                mark_state(machine, item, &format!("{name}[{at}]"), true, is_freed)?;
            }
        }
        _ => {}
    }
    Ok(())
}
