//! What came only from a run or from the environment is in no file that the command writes.

use crate::project::{Project, assert_has, assert_has_code};

const SOURCE: &str = r#"
pub fn greet(who: &str, place: &str) -> String {
    format!("Dear {who}, {place}")
}
pub fn region(code: &str) -> Option<&str> {
    code.strip_prefix("ZONE").filter(|rest| rest.len() > 5)
}
pub fn is_blessed(word: &str) -> bool {
    word.bytes().fold(0_u64, |sum, byte| sum.wrapping_mul(131) ^ u64::from(byte)) == BLESSED
}
pub fn locker(number: u32) -> u32 {
    number / 2
}
#[derive(selftest::Observe)]
pub struct Badge {
    pub code: u32,
}
pub fn floor(badge: &Badge) -> u32 {
    badge.code / 1000
}
#[cfg(feature = "post")]
pub fn label(street: &str) -> usize {
    street.len()
}

pub struct Settings {
    pub signer: String,
    pub uses: std::cell::Cell<u8>,
}
#[selftest::fixture(disposable)]
pub fn settings() -> Settings {
    Settings { signer: std::env::var("SIGNER").unwrap_or_default(), uses: 0.into() }
}
pub fn sign(settings: &Settings) -> usize {
    settings.uses.set(1);
    settings.signer.len()
}

#[test]
fn calls() {
    let text = std::fs::read_to_string(std::env::var("given").unwrap()).unwrap();
    let lines: Vec<&str> = text.lines().collect();
    greet(lines[0], lines[1]);
    assert!(region(lines[2]).is_some() && is_blessed(lines[3]));
    locker(lines[4].parse().unwrap());
    floor(&Badge { code: 918_273 });
    #[cfg(feature = "post")]
    label(lines[0]);
    sign(&settings());
}
"#;

fn word(rng: &mut fastrand::Rng) -> String {
    String::from_iter(std::iter::repeat_with(|| rng.lowercase()).take(9))
}

#[test]
fn texts_from_a_run_are_reduced_and_a_committed_suite_is_cleaned() {
    let mut rng = fastrand::Rng::with_seed(1);
    let words: [String; 6] = std::array::from_fn(|_| word(&mut rng));
    let [first, last, street, zone, blessed, signer] = &words;
    let digest = (blessed.bytes()).fold(0_u64, |sum, byte| sum.wrapping_mul(131) ^ u64::from(byte));
    let mut project = Project::annotated(&SOURCE.replace("BLESSED", &digest.to_string()));
    let settings = "\n[features]\npost = []\n[package.metadata.selftest.disposable]\nvariables = [\"SIGNER\"]\n";
    project.write("Cargo.toml", &(project.read("Cargo.toml") + settings));
    let given = tempfile::NamedTempFile::new().unwrap();
    let lines = format!("{first} {last}\n17 {street} Lane\nZONE{zone}\n{blessed}\n740329\n");
    std::fs::write(&given, lines).unwrap();
    project
        .env
        .push(("given", given.path().display().to_string()));
    project.env.push(("SIGNER", signer.clone()));
    let assert_clean = |project: &Project| {
        for (path, text) in project.suite_files() {
            let leaked = words
                .iter()
                .find(|word| text.to_lowercase().contains(*word));
            assert_eq!(leaked, None, "{}", path.display());
        }
    };

    let events = project.events("generate --features post", 0);
    assert_clean(&project);
    assert_eq!(
        Vec::from_iter(events.untested().into_keys()),
        ["is_blessed"]
    );
    let suite = project.suite();
    assert_has_code(&suite, r#"greet("pineapple tangerine", "#);
    assert_has_code(&suite, r#"region("ZONE"#);
    assert_has_code(&suite, "assert_eq!(locker(740_329), 370_164);");
    // Its length would tell of the key, and be another on the next machine.
    assert!(!suite.contains("sign(&settings), 9)"), "{suite}");

    // As a release without these rules would have written it.
    let mut descriptor: serde_json::Value =
        serde_json::from_str(&project.read("selftest/small.json")).unwrap();
    for model in descriptor["models"].as_array_mut().unwrap() {
        model.as_object_mut().unwrap().remove("screened");
    }
    descriptor["version"] = 2.into();
    let old = descriptor.to_string().replace("pineapple", first);
    project.write("selftest/small.json", &old.replace("blackberr", zone));
    project.replace(
        "src/lib.rs",
        "#[selftest::service]\npub fn locker",
        "#[selftest::service(redact(number))]\npub fn locker",
    );
    assert_has(&project.suite(), "918_273");
    project.replace("src/lib.rs", "pub code:", "#[observe(redact)]\npub code:");
    let events = project.events("generate", 0);
    assert_eq!(events.summary()["cleaned"], 5);
    assert!(!project.suite().contains("918_273"), "{}", project.suite());
    assert_clean(&project);
    assert!(
        project
            .suite_files()
            .values()
            .all(|text| !text.contains("740329") && !text.contains("740_329"))
    );
    assert_has(&project.suite(), "assert_eq!(locker(");

    let before = project.suite_files();
    project.selftest("generate", 0);
    assert_eq!(project.suite_files(), before);
}
