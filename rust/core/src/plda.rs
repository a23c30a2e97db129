//! The projection of embeddings into the space where VBx models speakers.
//!
//! Ioffe, "Probabilistic Linear Discriminant Analysis", ECCV 2006. A raw embedding `e` becomes
//!
//! ```text
//! z = sphere(lda' sphere(e - mean1) - mean2)      sphere(v) = sqrt(len(v)) v / |v|
//! x = tr (z - mu)
//! ```
//!
//! There a speaker's mean is `m ~ N(0, diag(psi))`, and their embeddings are `x ~ N(m, I)`. The
//! arrays have the names that they have in community-1's files.

use ndarray::{Array1, Array2, ArrayView2, Axis};
use thiserror::Error;

use crate::grid::EMBEDDING_DIM;
use crate::math::vector::norm;

/// Below this length an embedding has no trustworthy direction.
const MIN_NORM: f64 = 0.01;
/// The projection takes the direction from `mean1`, which a row this close does not have.
const MIN_DISTANCE_FROM_MEAN: f64 = 0.1;
const MIN_PROJECTION: f64 = 1e-12;

/// A two-covariance PLDA model with the LDA that precedes it.
#[derive(Clone, Debug, PartialEq)]
pub struct Plda {
    /// `[256]`, subtracted before the LDA.
    pub mean1: Array1<f64>,
    /// `[256, D]`.
    pub lda: Array2<f64>,
    /// `[D]`, subtracted after the LDA.
    pub mean2: Array1<f64>,
    /// `[D]`, subtracted before `tr`.
    pub mu: Array1<f64>,
    /// `[D, D]`, one output a row; makes the covariance within a speaker the identity.
    pub tr: Array2<f64>,
    /// `[D]`, the variance between speakers along each output.
    pub psi: Array1<f64>,
}

/// Arrays that do not make a PLDA.
#[derive(Debug, Error, PartialEq)]
pub enum PldaError {
    /// An array's shape does not fit the others.
    #[error("the PLDA's {0} has shape {1:?}, not {2:?}")]
    Shape(&'static str, Vec<usize>, Vec<usize>),
    /// A value is not finite, or a variance is negative.
    #[error("the PLDA's {0} holds a value that is out of range")]
    Value(&'static str),
}

/// Why the clusterers refuse an embedding.
#[derive(Clone, Copy, Debug, Error, PartialEq)]
pub enum Unusable {
    /// It holds NaN or an infinity.
    #[error("it is not finite")]
    NotFinite,
    /// Its length is too small, or too large for an `f32`.
    #[error("its norm, {0:.3e}, is below {MIN_NORM} or past the range of float32")]
    Norm(f64),
    /// It lies on the PLDA's mean.
    #[error("it lies within {MIN_DISTANCE_FROM_MEAN} of the PLDA's mean")]
    AtMean,
    /// The LDA maps it to zero.
    #[error("its LDA projection is zero")]
    Degenerate,
}

impl Plda {
    /// Returns the model if its arrays fit together.
    pub fn checked(self) -> Result<Self, PldaError> {
        let dim = self.psi.len().max(1);
        let arrays = [
            ("mean1", self.mean1.view().into_dyn(), vec![EMBEDDING_DIM]),
            ("lda", self.lda.view().into_dyn(), vec![EMBEDDING_DIM, dim]),
            ("mean2", self.mean2.view().into_dyn(), vec![dim]),
            ("mu", self.mu.view().into_dyn(), vec![dim]),
            ("tr", self.tr.view().into_dyn(), vec![dim, dim]),
            ("psi", self.psi.view().into_dyn(), vec![dim]),
        ];
        for (name, array, shape) in arrays {
            if array.shape() != shape {
                return Err(PldaError::Shape(name, array.shape().to_vec(), shape));
            }
            if array.iter().any(|&value| !value.is_finite() || (name == "psi" && value < 0.0)) {
                return Err(PldaError::Value(name));
            }
        }
        Ok(self)
    }

    /// The one test of whether an embedding can be clustered, offline and online alike.
    pub fn validate(&self, embedding: &[f32]) -> Result<(), Unusable> {
        let length = norm(embedding);
        if !length.is_finite() {
            return Err(Unusable::NotFinite);
        }
        if !(MIN_NORM..=f64::from(f32::MAX)).contains(&length) {
            return Err(Unusable::Norm(length));
        }
        let mut centred = Array1::from_iter(embedding.iter().map(|&value| f64::from(value)));
        centred -= &self.mean1;
        let distance = centred.dot(&centred).sqrt();
        if distance < MIN_DISTANCE_FROM_MEAN {
            return Err(Unusable::AtMean);
        }
        // One non-zero component settles it, so the rest are almost never computed.
        let scale = (EMBEDDING_DIM as f64).sqrt() / distance;
        let mut components = self.lda.columns().into_iter().zip(&self.mean2);
        components
            .any(|(axis, mean)| (scale * centred.dot(&axis) - mean).abs() > MIN_PROJECTION)
            .then_some(())
            .ok_or(Unusable::Degenerate)
    }

    /// `[n, D]` features of `[n, 256]` raw embeddings.
    pub fn project(&self, embeddings: ArrayView2<f32>) -> Array2<f64> {
        let centred = on_sphere(embeddings.mapv(f64::from) - &self.mean1);
        let reduced = on_sphere(centred.dot(&self.lda) - &self.mean2);
        (reduced - &self.mu).dot(&self.tr.t())
    }
}

/// Scales each row to the length that unit variance in every dimension would give it.
fn on_sphere(mut rows: Array2<f64>) -> Array2<f64> {
    let radius = (rows.ncols() as f64).sqrt();
    for mut row in rows.axis_iter_mut(Axis(0)) {
        row *= radius / row.dot(&row).sqrt().max(MIN_PROJECTION);
    }
    rows
}
