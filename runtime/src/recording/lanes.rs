//! The frame that holds several lanes' behaviours side by side.
//!
//! Merging them is left to the reader, since it would cost a busy service more than the writing.

use super::decode::Input;
use super::format::frame;

pub(crate) const MOST: usize = 16;

/// What comes before the frames of these lanes. One lane needs nothing.
#[cfg(feature = "instrumented")]
pub(crate) fn head(lanes: &[&[u8]]) -> Vec<u8> {
    use super::Output;
    let (mut head, mut lengths, mut bytes) = (Output::default(), Output(vec![frame::LANES]), 0);
    if lanes.len() > 1 {
        lengths.count(lanes.len());
        for lane in lanes {
            lengths.count(lane.len());
            bytes += lane.len();
        }
        head.count(lengths.0.len() + bytes);
        head.0.append(&mut lengths.0);
    }
    head.0
}

/// The frames of each behaviour, in the order in which they ended.
pub(super) fn merged(mut input: Input<'_>) -> Option<Vec<u8>> {
    let lengths = (input.list(Input::count)).filter(|lengths| lengths.len() <= MOST)?;
    let (mut lanes, mut frames) = (Vec::new(), Vec::with_capacity(input.0.len()));
    for length in lengths {
        let lane = input.0.split_off(..length)?;
        lanes.push((first_behaviour(lane)?, lane));
    }
    input.0.is_empty().then_some(())?;
    loop {
        lanes.retain(|(_, lane)| !lane.is_empty());
        let Some((first, lane)) = lanes.iter_mut().min_by_key(|((end, _), _)| *end) else {
            return Some(frames);
        };
        frames.extend_from_slice(lane.split_off(..first.1)?);
        *first = first_behaviour(lane)?;
    }
}

/// When it ended, and its length. Links count as part of the behaviour that follows them.
fn first_behaviour(lane: &[u8]) -> Option<(u64, usize)> {
    let mut rest = Input(lane);
    while !rest.0.is_empty() {
        let mut frame = Input(rest.bytes()?);
        match frame.byte()? {
            frame::INNER_CALL | frame::LINK => {}
            frame::CALL => {
                let (_signature, start) = (frame.count()?, frame.number()?);
                let end = start.wrapping_add(frame.number()?);
                return Some((end, lane.len() - rest.0.len()));
            }
            _ => return None,
        }
    }
    Some((u64::MAX, lane.len()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::recording::{Call, Encoder, ReadError, Reader};

    /// Each lane has behaviours, and each of those the ends of its calls.
    fn file(lanes: &[&[&[u64]]]) -> Vec<u8> {
        let sample = include_bytes!("../../tests/samples/version4.rec");
        let call = Reader::new(&sample[..]).unwrap().next().unwrap().unwrap();
        let (mut encoder, mut file) = (Encoder::default(), Encoder::header());
        let mut frames = vec![Vec::new(); lanes.len()];
        for (lane, frames) in lanes.iter().zip(&mut frames) {
            for ends in *lane {
                for &end in *ends {
                    encoder.build_call(
                        &Call {
                            end,
                            ..call.clone()
                        },
                        ends.ends_with(&[end]),
                    );
                    encoder.append(frames);
                }
            }
        }
        encoder.define(&mut file);
        let head = head(&Vec::from_iter(frames.iter().map(Vec::as_slice)));
        [file, head, frames.concat()].concat()
    }

    fn ends(file: &[u8]) -> Result<Vec<u64>, ReadError> {
        Reader::new(file)?.map(|call| Ok(call?.end)).collect()
    }

    #[test]
    fn behaviours_are_read_whole_in_the_order_of_their_ends() {
        let file = file(&[&[&[2, 3, 9], &[10]], &[&[4], &[5, 11]], &[&[6]]]);
        assert_eq!(ends(&file).unwrap(), [4, 6, 2, 3, 9, 10, 5, 11]);
    }

    #[test]
    fn a_frame_of_lanes_that_is_cut_off_or_inside_another_gives_no_call() {
        let whole = file(&[&[&[2]], &[&[3]]]);
        let mut reader = Reader::new(&whole[..whole.len() - 1]).unwrap();
        assert!(matches!(reader.next(), Some(Err(ReadError::CutOff))));
        let inner = head(&[&[], &[]]);
        let nested = [Encoder::header(), head(&[&inner, &[]]), inner].concat();
        assert!(matches!(ends(&nested), Err(ReadError::Damaged)));
    }
}
