//! What `SELFTEST_PRODUCTION` says.

use std::str::FromStr;
use std::time::Duration;

const MEGABYTE: f64 = 1e6;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Settings {
    /// The share of behaviours that is recorded.
    pub sample: f64,
    /// The share of one core that recording may take.
    pub cpu: f64,
    pub disk: u64,
    pub memory: usize,
    pub rotate: Duration,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            sample: 1.0,
            cpu: 0.0025,
            disk: 256_000_000,
            memory: 16_000_000,
            rotate: Duration::from_secs(60),
        }
    }
}

fn quantity(text: &str, units: &[(&str, f64)]) -> Option<f64> {
    let (number, unit) = text.split_at(
        text.find(|c: char| !c.is_ascii_digit() && c != '.')
            .unwrap_or(text.len()),
    );
    let (_, factor) = units
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(unit.trim()))?;
    Some(number.parse::<f64>().ok()? * factor)
}

fn share(text: &str) -> Option<f64> {
    quantity(text, &[("%", 0.01), ("", 1.0)]).filter(|share| *share <= 1.0)
}

fn size(text: &str) -> Option<f64> {
    let units = [
        ("MB", MEGABYTE),
        ("GB", 1e9),
        ("MiB", 1_048_576.0),
        ("GiB", 1_073_741_824.0),
    ];
    quantity(text, &units).filter(|bytes| (MEGABYTE..1e15).contains(bytes))
}

fn time(text: &str) -> Option<Duration> {
    let seconds = quantity(
        text,
        &[("ms", 0.001), ("s", 1.0), ("m", 60.0), ("h", 3600.0)],
    )?;
    (0.1..1e9)
        .contains(&seconds)
        .then(|| Duration::from_secs_f64(seconds))
}

impl FromStr for Settings {
    /// The cause, and what to write instead.
    type Err = String;

    fn from_str(text: &str) -> Result<Settings, String> {
        const SHARE: &str = "a share, as in `1%` or `0.01`";
        const SIZE: &str = "a size of 1MB or more, as in `500MB` or `2GB`";
        let mut settings = Settings::default();
        for entry in text
            .split(',')
            .map(str::trim)
            .filter(|entry| !["", "on", "1", "true"].contains(entry))
        {
            let (key, value) = entry.split_once('=').unwrap_or((entry, ""));
            let (key, value) = (key.trim(), value.trim());
            let needs = |form: &str| format!("`{key}` is `{value}`, and must be {form}");
            match key {
                "sample" => settings.sample = share(value).ok_or_else(|| needs(SHARE))?,
                "cpu" => settings.cpu = share(value).ok_or_else(|| needs(SHARE))?,
                "disk" => settings.disk = size(value).ok_or_else(|| needs(SIZE))? as u64,
                "memory" => settings.memory = size(value).ok_or_else(|| needs(SIZE))? as usize,
                "rotate" => {
                    settings.rotate = time(value)
                        .ok_or_else(|| needs("a time of 100ms or more, as in `30s` or `5m`"))?
                }
                _ => {
                    return Err(format!(
                        "there is no setting `{key}`; write `on`, or some of sample, cpu, disk, memory and rotate"
                    ));
                }
            }
        }
        Ok(settings)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_setting_has_its_units_and_a_mistake_is_named() {
        assert_eq!("on".parse(), Ok(Settings::default()));
        assert_eq!(
            " sample = 50 %, cpu=0.25,disk=2gb,memory=1MiB,rotate=2m,".parse(),
            Ok(Settings {
                sample: 0.5,
                cpu: 0.25,
                disk: 2_000_000_000,
                memory: 1 << 20,
                rotate: Duration::from_secs(120)
            })
        );
        for wrong in [
            "sample=5",
            "sample=0,5",
            "cpu=-1%",
            "disk=500",
            "memory=1kB",
            "rotate=0s",
            "off",
        ] {
            assert!(wrong.parse::<Settings>().is_err(), "{wrong}");
        }
    }
}
