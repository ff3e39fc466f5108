# Runs deploy.sh on a runner that has pacer and can reach --store-listen.
# Make DEPLOY_KUBECONFIG a protected variable, so that only this branch gets it.
deploy:
  stage: deploy
  resource_group: shop-web # One deploy at a time.
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - ./deploy.sh web.json
