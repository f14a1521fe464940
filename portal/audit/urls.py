from django.urls import path

from portal.audit import views

urlpatterns = [
    path("audit/", views.audit_trail, name="audit_trail"),
    path("sign-ins/", views.sign_ins, name="sign_ins"),
]
