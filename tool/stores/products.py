"""Tells which product a registry seems to be, from its host and its reply to /v2/."""

import re
from enum import StrEnum
from functools import cache

from tool.http.client import Client


class Product(StrEnum):
    DOCKER_HUB = "Docker Hub"
    HARBOR = "Harbor"
    QUAY = "Quay"
    GITLAB = "GitLab"
    GITEA = "Gitea or Forgejo"
    NEXUS = "Nexus"
    ARTIFACTORY = "Artifactory"
    GITHUB = "GitHub's container registry"
    AMAZON = "Amazon ECR"
    GOOGLE = "Google Artifact Registry"
    AZURE = "Azure Container Registry"
    ALIBABA = "Alibaba Cloud Container Registry"
    TENCENT = "Tencent Container Registry"
    HUAWEI = "Huawei SWR"
    OTHER = ""


# The first match wins. Harbor comes before the clouds, some of which run it under their own name.
_SIGNS = {
    Product.DOCKER_HUB: r'service="registry\.docker\.io"',
    Product.HARBOR: r'service="harbor-registry"|realm="harbor"|/service/token"',
    Product.NEXUS: r"\bnexus/\d|sonatype nexus",
    Product.ARTIFACTORY: r"\bartifactory/|/api/docker/",
    Product.GITHUB: r"^ghcr\.io ",
    Product.AMAZON: r"ecr\.amazonaws\.com|^public\.ecr\.aws ",
    Product.GOOGLE: r"^\S*(\.pkg\.dev|\bgcr\.io) ",
    Product.AZURE: r"^\S*\.azurecr\.\w+ ",
    Product.ALIBABA: r"\.aliyuncs\.com\b",
    Product.TENCENT: r"^\S*\.(tencentyun|tencentcloudcr)\.com ",
    Product.HUAWEI: r"^\S*\.myhuaweicloud\.\w+ ",
    Product.QUAY: r'/v2/auth"',
    Product.GITLAB: r'/jwt/auth"',
    Product.GITEA: r'/v2/token",service="container_registry"',
}


async def product_of(client: Client) -> Product:
    reply = await client.first_reply()
    return _match(f"{client.host} {reply.header('WWW-Authenticate')} {reply.header('Server')}")


@cache
def _match(text: str) -> Product:
    clues = text[:2000].lower()
    return next((name for name, sign in _SIGNS.items() if re.search(sign, clues)), Product.OTHER)
