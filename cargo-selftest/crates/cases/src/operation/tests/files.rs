//! A descriptor as editors save it.

use super::{document, double, xml};

fn clean() -> String {
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n{}\n",
        document(&double("twice é", "21", "\n<Result><Exp>42</Exp></Result>"))
    )
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(bytes)
        .collect()
}

#[test]
fn each_way_to_save_it_reads_the_same() {
    let clean = clean();
    let after_declaration = |text: &str| clean.replacen("?>\n", &format!("?>\n{text}\n"), 1);
    let texts = [
        format!("\u{feff}{clean}"),
        format!("\n{clean}"),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean
            .replace("42", "4<!-- and -->2")
            .replace("<Result>", "<!-- a <comment> --><Result>"),
        clean.replace("42", "<![CDATA[42]]>").replace('é', "&#233;"),
        clean.replace("21", "\n\t\t21\n\t"),
        after_declaration("<!DOCTYPE Component SYSTEM \"component.dtd\" >"),
        after_declaration("<!DOCTYPE Component [<!ENTITY answer \"42\">]>")
            .replace(">42<", ">&answer;<"),
    ];
    let wide = [
        utf16(&clean, u16::to_le_bytes),
        utf16(&clean.replace("UTF-8", "UTF-16"), u16::to_be_bytes),
    ];
    let expected = xml::read(clean.as_bytes()).unwrap();
    assert_eq!(expected.operations[0].name, "twice é");
    for bytes in texts.map(String::into_bytes).into_iter().chain(wide) {
        assert_eq!(
            xml::read(&bytes).unwrap(),
            expected,
            "{}",
            bytes.escape_ascii()
        );
    }
}

#[test]
fn a_mistake_has_the_same_line_in_each() {
    let wrong = clean().replace("<Exp>", "<Exp Tolerance='0,5'>");
    for bytes in [
        wrong.replace('\n', "\r\n").into_bytes(),
        wrong.replace('\n', "\r").into_bytes(),
        utf16(&wrong, u16::to_le_bytes),
    ] {
        assert_eq!(xml::read(&bytes).unwrap_err().line.0, 4);
    }
}

#[test]
fn an_external_entity_is_not_read() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "42").unwrap();
    let declared = format!(
        "?><!DOCTYPE Component [<!ENTITY answer SYSTEM \"file://{}\">]>",
        file.path().display()
    );
    let mistake = xml::read(
        clean()
            .replacen("?>", &declared, 1)
            .replace(">42<", ">&answer;<")
            .as_bytes(),
    )
    .unwrap_err();
    assert!(
        mistake
            .cause
            .contains("no other file or address is ever read"),
        "{mistake:?}"
    );
    assert_eq!(mistake.line.0, 4);
}

#[test]
fn what_cannot_be_read_says_why() {
    let latin: Vec<u8> = clean().chars().map(|c| c as u8).collect();
    for (bytes, cause) in [
        (latin, "neither UTF-8"),
        ("<a>".repeat(100_000).into_bytes(), "nested more than"),
        (
            clean()
                .replace("Name='c'", "Name='c' FormatVersion='2'")
                .into_bytes(),
            "format version 2",
        ),
        (Vec::new(), "not well-formed"),
    ] {
        let mistake = xml::read(&bytes).unwrap_err();
        assert!(mistake.cause.contains(cause), "{mistake:?}");
    }
}
