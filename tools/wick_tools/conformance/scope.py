"""Which of PyTorch's OpInfos are left out, and why. Every other one counts."""

from fnmatch import fnmatchcase

OUT_OF_SCOPE = {
    "Matrix decompositions, and the solvers, inverses and norms built on them": (
        "cholesky* geqrf logdet lu lu_* matrix_exp norm.nuc ormqr pca_lowrank pinverse svd svd_lowrank "
        "triangular_solve linalg.cholesky* linalg.cond linalg.det linalg.eig* linalg.householder_product "
        "linalg.inv* linalg.ldl_* linalg.lstsq* linalg.lu* linalg.matrix_* linalg.norm* linalg.pinv* "
        "linalg.polar linalg.qr linalg.slogdet linalg.solve* linalg.svd* linalg.tensor*"
    ),
    "Histograms": "histc histogram*",
    "`torch.special`": "special.*",
    "`torch.masked`": "masked.*",
    "Sparse tensors": "sparse.* to_sparse",
    "Losses": "*_loss *cross_entropy* nn.functional.kl_div",
    "Backward operators": "*_backward *_backward_data",
    "GPU only": "jiterator_* *._scaled_mm* *.aten._*_attention_forward *.without_cudnn *.triton_optimized",
}


def in_scope(opinfo: str) -> bool:
    return not any(fnmatchcase(opinfo, glob) for globs in OUT_OF_SCOPE.values() for glob in globs.split())
