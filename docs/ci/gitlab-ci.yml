# For .gitlab-ci.yml, with a pipeline schedule for the nightly job.
# The runner needs a GPU, your build tools, and cubisect on its PATH.

.cubisect:
  tags: [gpu]
  variables:
    GIT_DEPTH: "0"
    GIT_SUBMODULE_STRATEGY: recursive
    CUBISECT_DB: $CI_PROJECT_DIR/cubisect-live/results.db
  # Of two jobs at once, the later would drop the other's results.
  resource_group: $CI_JOB_NAME_SLUG-$CI_COMMIT_REF_SLUG
  cache:
    key: $CI_JOB_NAME_SLUG-$CI_COMMIT_REF_SLUG
    paths: [cubisect-snapshot.db]
    when: always
  before_script:
    - mkdir cubisect-live
    - if [ -e cubisect-snapshot.db ]; then cp cubisect-snapshot.db "$CUBISECT_DB"; fi

performance-nightly:
  extends: .cubisect
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  timeout: 8h # Well above --max-time, which lets a started build finish.
  script:
    - cubisect sweep --new --check --bisect --max-time 6h
  # This runs also when a regression has failed the job.
  after_script:
    - cubisect export db cubisect-snapshot.db
    - cubisect report --output cubisect-report.html
    - cubisect report --output cubisect-junit.xml
  artifacts:
    when: always
    paths: [cubisect-report.html, cubisect-snapshot.db]
    reports:
      junit: cubisect-junit.xml

performance-merge-request:
  extends: .cubisect
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $CI_MERGE_REQUEST_TARGET_BRANCH_NAME == "main"
  script:
    - git fetch origin +main:refs/remotes/origin/main
    - cubisect compare origin/main...HEAD --format markdown > cubisect-comparison.md
  after_script:
    - cubisect export db cubisect-snapshot.db
    - cat cubisect-comparison.md
  artifacts:
    when: always
    expose_as: performance
    paths: [cubisect-comparison.md]
