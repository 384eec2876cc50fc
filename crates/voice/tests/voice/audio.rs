//! Sound on its way in and out, with no device.

use std::collections::VecDeque;
use std::f32::consts::TAU;

use hound::{SampleFormat, WavSpec, WavWriter};
use judgectl_messages::Language;
use judgectl_voice::audio::{Audio, Capture, FRAME, Render, file};
use judgectl_voice::conversation::Event;

use crate::{sandbox, tone};

/// The next `count` frames from the microphone.
async fn captured(audio: &mut Audio, count: usize) -> Vec<f32> {
    let mut samples = Vec::new();
    while samples.len() < count * FRAME {
        if let Event::Captured(frame) = audio.next(Language::English).await.unwrap() {
            samples.extend(frame.into_iter().map(|sample| f32::from(sample) / 32768.0));
        }
    }
    samples
}

/// The amplitude of one pitch in the samples.
fn strength(hertz: f32, rate: usize, samples: &[f32]) -> f32 {
    let along = |wave: fn(f32) -> f32| -> f32 {
        let angle = |at: usize| TAU * hertz * at as f32 / rate as f32;
        samples.iter().enumerate().map(|(at, sample)| sample * wave(angle(at))).sum()
    };
    2.0 * along(f32::sin).hypot(along(f32::cos)) / samples.len() as f32
}

fn decibels(samples: &[f32]) -> f32 {
    10.0 * (samples.iter().map(|it| it * it).sum::<f32>() / samples.len() as f32).log10()
}

#[tokio::test]
async fn a_file_keeps_its_pitch_and_level_however_it_was_saved() {
    let sandbox = sandbox();
    let path = sandbox.path("speech.wav");
    for (rate, channels, bits, sample_format) in [
        (8_000, 1, 8, SampleFormat::Int),
        (22_050, 1, 16, SampleFormat::Int),
        (24_000, 1, 32, SampleFormat::Int),
        (44_100, 2, 24, SampleFormat::Int),
        (48_000, 6, 32, SampleFormat::Float),
    ] {
        let spec = WavSpec { channels, sample_rate: rate, bits_per_sample: bits, sample_format };
        let mut writer = WavWriter::create(&path, spec).unwrap();
        let samples = tone(1000.0, rate as usize, 200).flat_map(|it| vec![it; channels.into()]);
        samples.for_each(|sample| match sample_format {
            SampleFormat::Float => writer.write_sample(sample).unwrap(),
            SampleFormat::Int => {
                writer.write_sample((sample * 2f32.powi(i32::from(bits) - 1)) as i32).unwrap()
            }
        });
        writer.finalize().unwrap();

        let mut audio = Audio::new(false);
        file::microphone(&path, audio.port()).unwrap();
        let level = strength(1000.0, 24_000, &captured(&mut audio, 15).await[1200..]);
        assert!((level - 0.5).abs() < 0.01, "{spec:?}: {level}");
    }
}

#[tokio::test]
async fn what_the_protocol_cannot_carry_does_not_fold_back_into_the_speech() {
    let mut audio = Audio::new(false);
    let whistle: Vec<f32> = tone(20_000.0, 48_000, 200).collect();
    Capture::new(audio.port(), 48_000, 1).unwrap().push(&whistle);
    assert!(decibels(&captured(&mut audio, 15).await[1200..]) < -60.0);
}

#[test]
fn the_speaker_gets_the_pitch_on_each_channel_and_silence_after_a_hush() {
    let audio = Audio::new(false);
    let (mut render, mut buffer) = (Render::new(audio.port(), 44_100, 2).unwrap(), [0.0; 8820]);
    audio.play(tone(1000.0, 24_000, 5000).map(|sample| (sample * 32768.0) as i16).collect());
    render.fill(&mut buffer);
    render.fill(&mut buffer);
    let right: Vec<f32> = buffer.iter().skip(1).step_by(2).copied().collect();
    assert!((strength(1000.0, 44_100, &right) - 0.5).abs() < 0.01);

    audio.hush();
    render.fill(&mut buffer);
    let after_20_millis = &buffer[2 * 882..];
    assert!(after_20_millis.iter().all(|sample| sample.abs() < 0.001));
}

#[tokio::test]
async fn the_speakers_echo_is_taken_out_and_the_person_is_left_in() {
    let mut audio = Audio::new(true);
    let mut render = Render::new(audio.port(), 24_000, 1).unwrap();
    let mut capture = Capture::new(audio.port(), 24_000, 1).unwrap();
    let mut seed = 1u32;
    let mut noise = std::iter::repeat_with(|| {
        seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (seed >> 16) as i16 / 4
    });
    audio.play(noise.by_ref().take(300 * FRAME).collect());

    // The room gives half of the sound back after 60 ms. The person speaks in the fifth second.
    let (mut room, mut before) = (VecDeque::from(vec![0.0; 6 * FRAME]), Vec::new());
    for count in 0..500 {
        let mut frame = [0.0; FRAME];
        render.fill(&mut frame);
        room.extend(frame.map(|sample| sample / 2.0));
        let person =
            noise.by_ref().map(|it| if count < 400 { 0.0 } else { f32::from(it) / 32768.0 });
        before.extend(room.drain(..FRAME).zip(person).map(|(echo, person)| echo + person));
        capture.push(&before[count * FRAME..]);
    }
    let after = captured(&mut audio, 500).await;
    let loss = |second: usize| {
        let part = (second - 1) * 24_000..second * 24_000;
        decibels(&before[part.clone()]) - decibels(&after[part])
    };
    assert!(loss(3) > 20.0 && loss(5) < 3.0, "{} dB, {} dB", loss(3), loss(5));
}

#[tokio::test]
async fn a_speaker_that_keeps_no_time_is_a_failure_and_does_not_fill_the_memory() {
    let mut audio = Audio::new(false);
    Render::new(audio.port(), 24_000, 1).unwrap().fill(&mut vec![0.0; 7000 * FRAME]);
    assert!(
        audio.next(Language::English).await.unwrap_err().contains("that the sound server runs")
    );
}
