"""What imbalanced-learn's names are here, for the errors that someone who comes from it will meet."""

METHODS = {
    "RandomOverSampler": "Sampler('random_over')",
    "SMOTE": "Sampler('smote')",
    "SMOTENC": "Sampler('smote', categories='vote')",
    "SMOTEN": "Sampler('smote', metric='vdm')",
    "BorderlineSMOTE": "Sampler('borderline_smote')",
    "ADASYN": "Sampler('adasyn')",
    "SVMSMOTE": "Sampler('svm_smote')",
    "KMeansSMOTE": "Sampler('kmeans_smote')",
    "RandomUnderSampler": "Sampler('random_under')",
    "NearMiss": "Sampler('near_miss')",
    "InstanceHardnessThreshold": "Sampler('instance_hardness')",
    "ClusterCentroids": "Sampler('cluster_centroids')",
    "TomekLinks": "Sampler('tomek_links')",
    "EditedNearestNeighbours": "Sampler('edited_nn')",
    "RepeatedEditedNearestNeighbours": "Sampler('edited_nn', repeat=True)",
    "AllKNN": "Sampler('all_knn')",
    "NeighbourhoodCleaningRule": "Sampler('neighborhood_cleaning')",
    "CondensedNearestNeighbour": "Sampler('condensed_nn')",
    "OneSidedSelection": "Sampler('one_sided_selection')",
    "SMOTETomek": "the chain ['smote', 'tomek_links']",
    "SMOTEENN": "the chain ['smote', 'edited_nn']",
}

# Each option has the first of its spellings that the method takes.
OPTIONS = {
    "sampling_strategy": {"ratio": "`ratio` (2 for 0.5) or `counts`", "classes": "`classes`"},
    "k_neighbors": {"k": "`k`"},
    "n_neighbors": {"k": "`k`"},
    "m_neighbors": {"m": "`m`"},
    "categorical_features": {"categorical": "`categorical`"},
    "replacement": {"with_replacement": "`with_replacement`"},
}
