//! Microbenchmarks of the core, each at a small and a large size: `cargo bench -p diarize-core`.

use std::sync::Arc;

use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};
use diarize_core::cluster::{VbxOptions, ahc, vbx};
use diarize_core::extraction::{Cells, EmbeddingHead, Parts, pooling_masks};
use diarize_core::features::fbank;
use diarize_core::grid::{Geometry, SAMPLE_RATE, WINDOW_FRAMES};
use diarize_core::plda::Plda;
use ndarray::{Array1, Array2};

const VBX: VbxOptions = VbxOptions { fa: 0.07, fb: 0.8, max_iterations: 20 };

/// A repeatable value from -1 to 1.
fn noise(index: usize) -> f32 {
    ((index as f64 * 12.9898).sin() * 43_758.545).fract() as f32
}

/// Rows of about unit length around eight voices.
fn embeddings(rows: usize) -> Array2<f32> {
    Array2::from_shape_fn((rows, 256), |(row, at)| {
        0.1 * noise(row / 30 % 8 * 256 + at) + 0.045 * noise(9999 + row * 256 + at)
    })
}

fn plda() -> Arc<Plda> {
    let (zeros, psi) = (Array1::zeros, Array1::linspace(25.0, 0.5, 128));
    let lda =
        Array2::from_shape_fn((256, 128), |(row, column)| f64::from(noise(row * 128 + column)));
    Arc::new(Plda {
        mean1: zeros(256),
        lda,
        mean2: zeros(128),
        mu: zeros(128),
        tr: Array2::eye(128),
        psi,
    })
}

fn stages(criterion: &mut Criterion) {
    let (plda, geometry) = (plda(), Geometry::with_step(SAMPLE_RATE));
    let head = EmbeddingHead::new(Array2::from_elem((256, 5120), 0.01).view(), Array1::zeros(256));
    let trunk = Array2::from_shape_fn((125, 2560), |(step, at)| noise(step * 2560 + at));
    for minutes in [10, 100] {
        let mut bench = |name: &str, work: &dyn Fn() -> usize| {
            criterion.bench_with_input(
                BenchmarkId::new(name, format!("{minutes} min")),
                &(),
                |timer, ()| timer.iter(work),
            );
        };
        let windows = 60 * minutes - 9;
        let cells: Vec<f32> = (0..windows * WINDOW_FRAMES * 3)
            .map(|cell| f32::from(cell / 600 % 2 == cell % 3))
            .collect();
        let (slots, rows) = (embeddings(3 * windows), embeddings(windows));
        let check = || {
            let parts = Parts {
                windows,
                frames: WINDOW_FRAMES,
                segmentations: Cells::Dense(&cells),
                embeddings: slots.as_slice().expect("contiguous").into(),
                count: None,
                window_index: None,
                geometry,
                duration: None,
                plda: plda.clone(),
                short_windows: None,
            };
            parts.check().expect("the parts are sound")
        };
        let extraction = check();
        let (activity, frames) = (extraction.activity(), extraction.count().len());
        let (features, labels, weights) =
            (plda.project(rows.view()), ahc(rows.clone(), 0.6), vec![1.0; windows]);
        let samples: Vec<f32> = (0..minutes * 60 * SAMPLE_RATE).map(noise).collect();
        let masks = Array2::from_elem((3 * minutes, WINDOW_FRAMES), 1.0);

        bench("fourteen checks", &|| check().count().len());
        bench("masks", &|| {
            activity.windows().map(|(_, sets)| pooling_masks(sets).sum() as usize).sum()
        });
        bench("count", &|| activity.count(geometry, frames).len());
        bench("plda", &|| plda.project(rows.view()).len());
        bench("vbx", &|| vbx(features.view(), plda.psi.view(), &labels, &weights, VBX).elbo.len());
        bench("ahc", &|| ahc(rows.clone(), 0.6).len());
        bench("filterbank", &|| fbank(&samples).len());
        bench("pooling, a window a minute", &|| head.embed(trunk.view(), masks.view()).len());
    }
}

criterion_group!(name = benches; config = Criterion::default().sample_size(10); targets = stages);
criterion_main!(benches);
