import numpy as np
import pandas as pd
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.datasets import make_classification
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline

from benchmarks import metabolomics
from oncoflow import PLSDA, BaggedPLSDA
from oncoflow.cohort import Design
from oncoflow.models.classifier import indicators
from oncoflow.models.contract import ModelFindings
from oncoflow.models.pls import batched
from oncoflow.models.pls.panels import fitted_scores, out_of_fold_q2, score_panels
from oncoflow.models.resampling import bootstrap_counts


def cohort(n_samples, n_features, n_classes=2):
    values, codes = make_classification(
        n_samples, n_features, n_informative=5, n_classes=n_classes, random_state=0
    )
    return 50 + values * np.geomspace(0.3, 3, n_features), codes


def reference(values, codes, n_components, *, scale):
    # With several responses scikit-learn iterates, and by default stops far short of 1e-8.
    return PLSRegression(n_components, scale=scale, tol=1e-24, max_iter=10_000).fit(values, indicators(codes))


def reference_vip(model):
    explained = (model.x_scores_**2).sum(axis=0) * (model.y_loadings_**2).sum(axis=0)
    return np.sqrt(len(model.x_weights_) * model.x_weights_**2 @ explained / explained.sum())


@pytest.mark.parametrize("shape", [(40, 300), (120, 15)], ids=str)
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("n_components", [1, 3, 12])
def test_plsda_equals_scikit_learn(shape, n_classes, scale, n_components):
    values, codes = cohort(*shape, n_classes)
    ours, theirs = (
        PLSDA(n_components, scale=scale).fit(values, codes),
        reference(values, codes, n_components, scale=scale),
    )
    np.testing.assert_allclose(ours.coef_, theirs.coef_, rtol=0, atol=1e-8)
    np.testing.assert_allclose(
        ours.predict_response(values + 1), theirs.predict(values + 1), rtol=0, atol=1e-8
    )
    np.testing.assert_allclose(ours.vip_, reference_vip(theirs), rtol=0, atol=1e-8)


@pytest.mark.parametrize("shape", [(24, 200), (80, 15)], ids=["dual", "primal"])
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("with_subspaces", [False, True])
def test_each_member_equals_scikit_learn_on_its_bootstrap(shape, n_classes, with_subspaces):
    (values, codes), rng = cohort(*shape, n_classes), np.random.default_rng(0)
    values -= values.mean(axis=0)
    counts, components = bootstrap_counts(codes, np.arange(len(codes)), 8, rng), np.repeat([4, 3, 2, 1], 2)
    masks = rng.random((8, shape[1])) < (0.7 if with_subspaces else 1)
    pool = batched.fit_pool(
        values, indicators(codes), counts / len(codes), components, masks if with_subspaces else None
    )
    vips, precision = np.zeros(masks.shape), 1e-5 if pool.values.dtype == np.float32 else 1e-8
    for member, mask in enumerate(masks):
        rows = np.repeat(np.arange(len(codes)), counts[member])
        theirs = reference(values[rows][:, mask], codes[rows], components[member], scale=False)
        expected = theirs.predict(values[:, mask])
        from_coefficients = values @ pool.primal(pool.duals, [member])[0].T + pool.intercepts[member]
        np.testing.assert_allclose(pool.responses[member].T, expected, rtol=0, atol=1e-8)
        np.testing.assert_allclose(from_coefficients, expected, rtol=0, atol=precision)
        vips[member, mask] = reference_vip(theirs) ** 2 / mask.mean()
    np.testing.assert_allclose(pool.vip(np.arange(8)) ** 2, vips.mean(axis=0), rtol=0, atol=precision)


@pytest.mark.parametrize("copies", [3, 30])
def test_components_past_the_rank_change_nothing(copies):
    values, codes = cohort(40, 8)
    values = np.tile(values[:, :2], copies)
    for build in PLSDA, lambda n: BaggedPLSDA(10, n_components=n, max_features=1.0, random_state=0):
        full, excess = (
            build(n).fit(values, codes).predict_proba(values + np.arange(2 * copies) / 100) for n in (2, 50)
        )
        np.testing.assert_allclose(excess, full, atol=1e-6)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("n_components", [1, 3])
def test_r2_and_scores_equal_scikit_learn(n_classes, n_components):
    values, codes = cohort(60, 20, n_classes)
    scores, r2 = fitted_scores(values, codes, n_components, scale=False)
    theirs = reference(values, codes, n_components, scale=False)
    assert r2 == pytest.approx(
        r2_score(indicators(codes), theirs.predict(values), multioutput="variance_weighted")
    )
    assert abs(np.corrcoef(scores[:, 0], theirs.x_scores_[:, 0])[0, 1]) == pytest.approx(1)


def test_q2_is_that_of_the_out_of_fold_probabilities():
    labels, risks = np.array([0, 0, 0, 1] * 2), np.array([0.1, 0.4, 0.2, 0.7, 0.3, 0.1, 0.5, 0.9])
    predictions = pd.DataFrame({"label": labels.astype(str), "p_1": risks, "p_0": 1 - risks})
    assert out_of_fold_q2(predictions) == pytest.approx(r2_score(labels, risks))


def test_markers_selected_from_noise_give_no_q2():
    samples, codes = pd.Index([f"s{row}" for row in range(60)]), np.arange(60) % 2
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2000)), samples).add_prefix("f")
    labels = pd.Series(pd.Categorical.from_codes(codes, ["a", "b"]), samples)
    recipe = make_pipeline(SelectKBest(k=30), PLSDA()).set_output(transform="pandas")
    held_out = cross_val_predict(recipe, noise, labels, method="predict_proba")
    predictions = pd.DataFrame(held_out, columns=["p_a", "p_b"]).assign(
        sample=samples, label=labels.to_numpy(), feature_set="x"
    )
    selection, model = recipe.fit(noise, labels)
    design = Design(labels, samples.to_series(), pd.DataFrame(index=samples))
    table = score_panels(ModelFindings(model, selection.transform(noise), design, predictions))[1].content
    assert table["R2Y"].item() > 0.7
    assert table["Q2"].item() < 0


def imputed_as_published(values):
    """The inverse-distance mean of the three nearest samples, moving outwards while none has the feature."""
    complete, filled = values[:, ~np.isnan(values).any(axis=0)], values.copy()
    for row, column in np.argwhere(np.isnan(values)):
        distances = np.linalg.norm(complete - complete[row], axis=1)
        order = distances.argsort()[1:]
        start = max(np.isnan(values[order, column]).argmin() - 2, 0)
        found = np.ma.masked_invalid(values[order[start : start + 3], column])
        filled[row, column] = np.ma.average(found, weights=1 / distances[order[:3]])
    return filled


@pytest.mark.parametrize("name", metabolomics.MENDEZ)
def test_the_published_test_aucs_of_mendez_et_al(real_data, name):
    table = pd.read_csv(
        real_data / "nmr/mendez2019/reference_auc.tsv", sep="\t", index_col=["dataset", "method"]
    )
    published = table.loc[name, "PLS-DA"]
    (values, cases, _), parts = (
        metabolomics.task(real_data, name),
        metabolomics.published_split(real_data, name),
    )
    logs = np.log(values)
    scaled = (logs - logs.loc[parts[0]].mean()) / logs.loc[parts[0]].std()
    train, test = (imputed_as_published(scaled.loc[rows].to_numpy()) for rows in parts)
    model = PLSDA(int(published["hyperparameters"].removeprefix("n_components="))).fit(train, cases[parts[0]])
    assert round(roc_auc_score(cases[parts[1]], model.predict_proba(test)[:, 1]), 2) == published["test_auc"]
