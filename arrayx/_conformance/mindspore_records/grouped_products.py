"""Records of a matrix product for each group of rows."""

RECORDS = {
    "Gmm GmmV2": "f([m], [t], [a[:2]], [1, 3]); f([m], [a], None, [1, 3], 2)",
    "GmmBackward GmmV2Backward": "f([a], [m], [t], [1, 3])",
    "GmmBackwardFusion GmmV2BackwardFusion": "f([a], [t], [1, 2], 1)",
    "GroupedMatmul GroupedMatmulV2": "f([m, a], [b, a.T], [v, u])",
    "GroupedMatmulV4": "f([m], [t], group_list=[1, 2], split_item=3, group_type=0, act_type=5)",
}
