// Accepting, correcting and rejecting results.

import { button, form, h, input, select, setter } from "./dom.js";
import { act, busy, REFUSED } from "./server.js";
import { state, tell, work } from "./state.js";

const RULINGS = {
  correct: { label: "Correct…", question: "What must it be?", field: "value" },
  reject: { label: "Reject…", question: "Why is it wrong?", field: "reason" },
};

/** @type {(tests: TestRow[], decision: object) => Promise<Answer<null>>} */
const decide = (tests, decision) =>
  act("Deciding", { action: "decide", tests: tests.map((test) => [test.id, test.described?.seen]), decision });

/** @type {(tests: TestRow[], standing: Standing) => () => unknown} */
const accept = (tests, standing) => () => busy(() => decide(tests, { accept: standing }));

/** For those of the tests that wait, unless a person has ruled on them. @type {(tests: TestRow[], word: string) => Child} */
export function acceptAll(tests, word) {
  const open = tests.filter((test) => test.described?.is_waiting && !test.described.is_firm);
  const attributes = { class: "primary", "data-key": "accept" };
  return (
    state.isWorkbench &&
    open.length > 0 &&
    button(`Accept ${word}${open.length}`, accept(open, "weak_accept"), attributes)
  );
}

/** @type {(test: TestRow, about: Described, ruling: Ruling) => Child} */
function rulingForm(test, about, ruling) {
  const [{ question, field }, names] = [RULINGS[ruling.verb], about.checks.map((check) => [check.name])];
  const close = () => delete work().rulings[test.id];
  const submit = async () => {
    const { status, text } = await decide([test], { [ruling.verb]: { result: ruling.result, [field]: ruling.text } });
    if (status === 0) return close();
    if (status !== REFUSED) return;
    ruling.error = text.replace(/^(warning|error): /, "").trimEnd();
    tell("", "");
  };
  const attributes = { placeholder: question, class: "wide", "aria-invalid": String(Boolean(ruling.error)) };
  return [
    form(
      () => busy(submit),
      names.length > 1 && select("Result", ruling.result, names, setter(ruling, "result")),
      input(question, ruling.text, setter(ruling, "text"), attributes),
      h("button", { class: "primary" }, "Confirm"),
      button("Cancel", close),
    ),
    ruling.error && h("p", { class: "mistake", role: "alert" }, ruling.error),
  ];
}

/** @type {(test: TestRow, about: Described) => Child} */
export function decisions(test, about) {
  const { rulings } = work();
  const opener = (/** @type {Ruling["verb"]} */ verb) =>
    about.main_check !== null &&
    button(RULINGS[verb].label, () => {
      if (rulings[test.id]?.verb !== verb) rulings[test.id] = { verb, result: about.main_check ?? "", text: "" };
      state.focus = `[data-key="${test.id}"] form input`;
    });
  const isOpen = about.is_waiting || about.rejected !== null;
  const isSpecified =
    about.checks.some((check) => check.differs && check.standing === "specified") || about.standing === "specified";
  const canVerify = !isSpecified && (isOpen || about.standing === "weak_accept");
  return [
    h(
      "div",
      { class: "bar", "data-key": "decisions" },
      !isSpecified && isOpen && button("Accept", accept([test], "weak_accept"), { class: "primary" }),
      canVerify && button("Accept as verified", accept([test], "strong_accept")),
      opener("correct"),
      !isSpecified && opener("reject"),
    ),
    rulings[test.id] && rulingForm(test, about, rulings[test.id]),
  ];
}
