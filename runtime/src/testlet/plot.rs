//! A run as SVG: a lane for each channel, the phases, the tolerance bands, and the violation.

use super::channel::{Column, Kind, rounded};
use super::execute::envelope::Bucket;
use super::execute::{Executed, Violation};
use super::judge::matching::Band;
use crate::report::escaped;

const WIDTH: f64 = 1000.0;
const LEFT: f64 = 170.0;
const RIGHT: f64 = 970.0;
const TOP: f64 = 78.0;
const GAP: f64 = 16.0;
/// About that of a letter.
const LETTER: f64 = 6.6;
const STYLE: &str = "text{font:12px sans-serif;fill:#222}.name{font-weight:bold}.scale{fill:#666;font-size:11px}\
.end{text-anchor:end}.middle{text-anchor:middle}path{fill:none}.phase{fill:#8881}.frame{fill:none;stroke:#ccc}\
.signal{stroke:#1f5fbf;stroke-width:1.3;stroke-linejoin:round;stroke-linecap:round}\
.band{fill:#2a9d5c40;stroke:#2a9d5c80}path.violation{stroke:#d22;stroke-width:1.5}text.violation{fill:#d22}";

struct Plot<'a> {
    executed: &'a Executed,
    svg: String,
}

pub(super) fn svg(title: &str, executed: &Executed, bands: &[Band]) -> String {
    let (mut plot, mut top) = (
        Plot {
            executed,
            svg: String::new(),
        },
        TOP,
    );
    for (column, buckets) in &executed.envelope.lanes {
        let height = if column.kind == Kind::Label {
            14.0 * column.labels.len().max(2) as f64
        } else {
            110.0
        };
        let own = bands.iter().filter(|band| band.key == column.key);
        let bands: Vec<_> = own.map(|band| plot.buckets_of(band)).collect();
        plot.lane(column, buckets, &bands, top..top + height);
        top += height + GAP;
    }
    plot.phases(top - GAP);
    plot.times(top);
    plot.text("name", 10.0, 20.0, title);
    if let Some(Violation {
        instant: Some(instant),
        cause,
        ..
    }) = &executed.violation
    {
        let (x, time) = (plot.x(*instant), executed.run.rate.seconds(*instant));
        plot.svg += &format!(
            "<path class=\"violation\" d=\"M{x:.1} {}V{}\"/>\n",
            TOP - 20.0,
            top - GAP
        );
        plot.text(
            "violation",
            10.0,
            40.0,
            &format!("at {} s: {cause}", rounded(time)),
        );
    }
    let height = top + 14.0;
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH}\" height=\"{height}\" viewBox=\"0 0 {WIDTH} {height}\">\n\
         <style>{STYLE}</style>\n<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n{}</svg>\n",
        plot.svg
    )
}

impl Plot<'_> {
    fn x(&self, instant: u64) -> f64 {
        let last = self.executed.run.length.saturating_sub(1).max(1);
        LEFT + (RIGHT - LEFT) * instant.min(last) as f64 / last as f64
    }

    fn x_of_bucket(&self, bucket: usize) -> f64 {
        self.x(bucket as u64 * self.executed.envelope.width)
    }

    fn text(&mut self, class: &str, x: f64, y: f64, text: &str) {
        self.svg += &format!(
            "<text class=\"{class}\" x=\"{x:.1}\" y=\"{y:.1}\">{}</text>\n",
            escaped(text)
        );
    }

    fn rectangle(&mut self, class: &str, [left, top, right, bottom]: [f64; 4]) {
        let (width, height) = (right - left, bottom - top);
        self.svg += &format!(
            "<rect class=\"{class}\" x=\"{left:.1}\" y=\"{top:.1}\" width=\"{width:.1}\" height=\"{height:.1}\"/>\n"
        );
    }

    fn buckets_of(&self, band: &Band) -> Vec<Bucket> {
        let bucket = |limits: &[(f64, f64)]| {
            limits.iter().fold(Bucket::EMPTY, |all, &(low, high)| {
                all.then(Bucket {
                    low,
                    high,
                    last: low,
                })
            })
        };
        band.limits
            .chunks(self.executed.envelope.width as usize)
            .map(bucket)
            .collect()
    }

    fn lane(
        &mut self,
        column: &Column,
        buckets: &[Bucket],
        bands: &[Vec<Bucket>],
        rows: std::ops::Range<f64>,
    ) {
        let all = buckets
            .iter()
            .chain(bands.iter().flatten())
            .flat_map(|bucket| [bucket.low, bucket.high]);
        let finite = all.filter(|number| number.is_finite());
        let (low, high) = match column.kind {
            Kind::Label => (0.0, column.labels.len().saturating_sub(1) as f64),
            _ => finite.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), next| {
                (low.min(next), high.max(next))
            }),
        };
        let y = |number: f64| {
            let share = if high > low {
                ((number - low) / (high - low)).clamp(0.0, 1.0)
            } else {
                0.5
            };
            rows.end - 4.0 - share * (rows.end - rows.start - 8.0)
        };
        self.rectangle("frame", [LEFT, rows.start, RIGHT, rows.end]);
        self.text(
            "name",
            10.0,
            rows.start.midpoint(rows.end) + 4.0,
            &column.name,
        );
        let marks: Vec<(f64, String)> = match column.kind {
            Kind::Label if column.labels.len() == 1 => Vec::new(),
            Kind::Label => (0..).map(f64::from).zip(column.labels.clone()).collect(),
            _ => [low, high]
                .into_iter()
                .filter(|number| number.is_finite())
                .map(|number| (number, short(number)))
                .collect(),
        };
        marks.iter().for_each(|(number, label)| {
            self.text("scale end", LEFT - 6.0, y(*number) + 4.0, label)
        });
        for band in bands {
            let numbered: Vec<_> = band.iter().enumerate().collect();
            for piece in numbered
                .split(|(_, bucket)| bucket.low > bucket.high)
                .filter(|piece| !piece.is_empty())
            {
                let outline = piece
                    .iter()
                    .map(|(at, bucket)| (at, bucket.high))
                    .chain(piece.iter().rev().map(|(at, bucket)| (at, bucket.low)));
                let points: String = outline
                    .map(|(at, number)| format!("{:.1} {:.1} ", self.x_of_bucket(*at), y(number)))
                    .collect();
                self.svg += &format!("<path class=\"band\" d=\"M{points}Z\"/>\n");
            }
        }
        let (mut path, mut is_joined, mut level) = (String::new(), false, f64::NAN);
        for (at, bucket) in buckets.iter().enumerate() {
            let x = self.x_of_bucket(at);
            let is_level = [bucket.low, bucket.high, bucket.last]
                .iter()
                .all(|&number| (y(number) - level).abs() < 0.25);
            if is_joined && is_level && at + 1 < buckets.len() {
                continue;
            }
            level = y(bucket.last);
            if bucket.low > bucket.high {
                path.extend(is_joined.then(|| format!("H{x:.1}")));
            } else if column.is_event {
                path += &format!("M{x:.1} {:.1}V{:.1}", rows.end, y(bucket.high));
            } else {
                path += &if is_joined {
                    format!("H{x:.1}")
                } else {
                    format!("M{x:.1} {:.1}", y(bucket.low))
                };
                let mut levels = vec![bucket.low, bucket.high, bucket.last];
                levels.dedup();
                path.extend(
                    levels
                        .into_iter()
                        .filter(|level| !level.is_nan())
                        .map(|level| format!("V{:.1}", y(level))),
                );
            }
            is_joined = !bucket.last.is_nan() && !column.is_event;
        }
        self.svg += &format!("<path class=\"signal\" d=\"{path}\"/>\n");
    }

    fn phases(&mut self, bottom: f64) {
        for (at, (phase, stretch)) in self
            .executed
            .run
            .stretches()
            .enumerate()
            .filter(|(_, (phase, _))| !phase.is_empty())
        {
            let [left, right] = [stretch.start, stretch.end].map(|instant| self.x(instant as u64));
            if at % 2 == 0 {
                self.rectangle("phase", [left, TOP - 20.0, right, bottom]);
            }
            let room = ((right - left - 4.0) / LETTER) as usize;
            self.text(
                "",
                left + 3.0,
                TOP - 6.0,
                &String::from_iter(phase.chars().take(room)),
            );
        }
    }

    /// Marks the time axis at multiples of 1, 2 or 5.
    fn times(&mut self, y: f64) {
        let run = &self.executed.run;
        let duration = run.rate.seconds(run.length.saturating_sub(1).max(1));
        let unit = 10_f64.powf((duration / 10.0).log10().floor());
        let step = [1.0, 2.0, 5.0]
            .map(|factor| factor * unit)
            .into_iter()
            .find(|step| duration / step <= 12.0)
            .unwrap_or(10.0 * unit);
        for time in (0..=(duration / step + 1e-9) as u32).map(|count| f64::from(count) * step) {
            self.text(
                "scale middle",
                LEFT + (RIGHT - LEFT) * time / duration,
                y,
                &format!("{} s", rounded(time)),
            );
        }
    }
}

/// Writes the number to four digits.
fn short(number: f64) -> String {
    rounded(format!("{number:.3e}").parse().unwrap_or(number))
}
